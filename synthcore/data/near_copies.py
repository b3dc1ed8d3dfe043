"""Near-copies: retweets, forwards, truncations, and texts with a few words or numbers changed.

Texts are compared as sets of words, weighted by rarity. Only texts that share a run of words or two
rare words are compared, each with a few others, so the time is near-linear.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, count
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from synthcore.contracts import Bools, Floats, Ints
from synthcore.text import words
from synthcore.text.tokens import fold, without_links

_PASSED_ON = re.compile(r"(?:\W{0,9}(?:rt|fwd?|re|aw|wg)\b)+")
_RUN = 5
_RAREST = 4
_NEIGHBOURS = 2
_MIX = np.uint64(0x9E3779B97F4A7C15)
_CHUNK_WORDS = 2_000_000

_NUMBER_WEIGHT = 1.0
_SIMILAR = (0.7, 0.8, 0.9)
"""The shared part of the heavier text's weight. The later values break up templates."""
_KEPT_WORDS, _KEPT_ORDER = 0.8, 0.6
"""An edit keeps this share of a text's words, and of its pairs of adjacent words."""
_EDITED_WORDS, _QUOTED_WORDS, _LONG_QUOTE = 3, 5, 12
"""The fewest shared words in an edit, in an exact quotation, and in a loose one."""
_QUOTED_PART = 0.2
"""A quotation is at least this part of the quoting text's weight."""
_TEMPLATE_VARIANTS = (8, 30)
"""A text with more variants than words, within these bounds, is a template that is filled in."""


def near_copy_clusters(texts: Sequence[str]) -> Ints:
    """A cluster number for each of these different texts.

    A text always joins those with the same words, and the closest one that it was cut from.
    Looser matches join too, unless they chain into a template: new rows will fill a template in
    as well, so its rows belong on both sides of a split.
    """
    ids, owners, numeric = _word_ids(texts)
    if not len(ids):
        return np.arange(len(texts))
    sets = _incidence(owners, ids, len(texts))
    sizes, same = np.diff(sets.indptr), _same_words(ids, owners, len(texts))
    rows_with = np.bincount(sets.indices)
    weights = np.where(numeric, _NUMBER_WEIGHT, np.log((len(texts) + 1) / rows_with))
    ids, owners = ids[~numeric[ids]], owners[~numeric[ids]]
    keys = [_runs(ids, owners, _RUN), *_rare_pair_keys(sets, np.where(numeric, 0, rows_with))]
    short, long = _candidates(keys, same, sizes)

    shared, plain, weight = _overlaps(
        sets, np.c_[np.ones(len(numeric)), ~numeric, weights], short, long
    )
    totals = sets @ weights
    similarity = weight / np.maximum(totals[short], totals[long])
    kept = plain / np.maximum((sets @ (~numeric).astype(float))[short], 1)
    hopeful = (plain >= _EDITED_WORDS) & (similarity >= _QUOTED_PART) & (kept >= _KEPT_WORDS)
    short, long, shared, plain, similarity = (
        own[hopeful] for own in (short, long, shared, plain, similarity)
    )

    in_order, out_of_order = _adjacent_pairs(ids, owners, same, short, long)
    subset, added = shared == sizes[short], sizes[long] - sizes[short]
    trimmed = subset & (out_of_order <= added) & (added <= 1 + sizes[long] // 6)
    quoted = (plain >= _QUOTED_WORDS) & (
        out_of_order <= np.where(subset, 0, plain > _QUOTED_WORDS + 1)
    )
    quoted |= (plain >= _LONG_QUOTE) & (in_order >= _KEPT_WORDS * (in_order + out_of_order))
    edited = (similarity >= _SIMILAR[0]) & (in_order >= _KEPT_ORDER * (in_order + out_of_order))
    near = trimmed | quoted | edited

    cut = np.flatnonzero(near & subset)
    cut = cut[np.argsort(-similarity[cut], kind="stable")]
    cut = cut[np.unique(short[cut], return_index=True)[1]]
    firm = _components(len(texts), short[cut], long[cut])[same]
    return _join_unless_template(firm, firm[short[near]], firm[long[near]], similarity[near], sizes)


def _word_ids(texts: Sequence[str]) -> tuple[Ints, Ints, Bools]:
    """All words as numbers, the text that each is in, and which words have a digit."""
    vocabulary: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = array("i"), []
    for text in texts:
        body = without_links(fold(text)).rstrip()
        marks = _PASSED_ON.match(body)
        found = words(body[marks.end() :] if marks else body)
        if body.endswith("...") and len(found) > _LONG_QUOTE:
            del found[-1]  # It may have been cut short.
        ids.extend(map(vocabulary.__getitem__, found))
        lengths.append(len(found))
    numeric = [not word.isalpha() and any(map(str.isdigit, word)) for word in vocabulary]
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), lengths)
    return np.asarray(ids), owners, np.array(numeric, dtype=bool)


def _same_words(ids: Ints, owners: Ints, count: int) -> Ints:
    """For each text, the first with the same words in any order. A text without any is alone."""
    first: dict[bytes | int, int] = {}
    ordered = ids[np.argsort(owners.astype(np.int64) << 32 | ids, kind="stable")]
    bounds = np.searchsorted(owners, np.arange(count + 1)).tolist()
    own = (ordered[bounds[i] : bounds[i + 1]].tobytes() for i in range(count))
    return np.array([first.setdefault(key or i, i) for i, key in enumerate(own)])


def _hashed(*columns: Ints) -> Ints:
    keys = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        keys = ((keys ^ (keys >> np.uint64(32))) + column.astype(np.uint64) + np.uint64(1)) * _MIX
    return keys


def _runs(ids: Ints, owners: Ints, length: int) -> tuple[Ints, Ints]:
    """A hash of each run of this many words, and the text that it is in."""
    starts = max(0, len(ids) - length + 1)
    whole = owners[:starts] == owners[length - 1 :]
    return _hashed(*(ids[i : i + starts] for i in range(length)))[whole], owners[:starts][whole]


def _rare_pair_keys(sets: Any, rows_with: Ints) -> list[tuple[Ints, Ints]]:
    """Hashes of each pair among a text's rarest words that another text has, and their texts."""
    entries = sets.tocoo()
    usable = rows_with[entries.col] > 1
    owners, ids = entries.row[usable], entries.col[usable]
    order = np.argsort(owners.astype(np.int64) << 32 | rows_with[ids], kind="stable")
    owners, ids = owners[order], ids[order]
    own, starts, lengths = np.unique(owners, return_index=True, return_counts=True)
    return [
        (_hashed(ids[starts[lengths > j] + i], ids[starts[lengths > j] + j]), own[lengths > j])
        for i, j in combinations(range(_RAREST), 2)
    ]


def _candidates(keyed: list[tuple[Ints, Ints]], same: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Pairs to compare, the shorter first: under each key, the next few in size and the longest."""
    keys, owners = (np.concatenate(part) for part in zip(*keyed, strict=True))
    by_size = np.argsort(sizes, kind="stable")
    bits = np.uint64(len(sizes).bit_length())
    ranks = np.argsort(by_size)[same[owners]].astype(np.uint64)
    entries = _distinct(keys >> bits << bits | ranks)
    keys, ranks = entries >> bits, entries - (entries >> bits << bits)
    here, last = np.arange(len(keys)), np.searchsorted(keys, keys, side="right") - 1
    here, last = here[here < last], last[here < last]
    partners = [last, *(np.minimum(here + step, last) for step in range(1, _NEIGHBOURS + 1))]
    pairs = _distinct(np.concatenate([ranks[here] << bits | ranks[other] for other in partners]))
    return by_size[pairs >> bits], by_size[pairs - (pairs >> bits << bits)]


def _distinct(values: Ints) -> Ints:
    """`np.unique` by sorting, which for these keys is many times as fast as its hash table."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def _incidence(owners: Ints, items: Ints, size: int) -> Any:
    """A sparse matrix of which texts have which items."""
    shape = size, int(items.max(initial=0)) + 1
    return sparse.csr_matrix((np.ones(len(items), dtype=bool), (owners, items)), shape)


def _overlaps(sets: Any, weights: Floats, short: Ints, long: Ints) -> Floats:
    """For each column of `weights`, its sum over the items that each pair of texts shares."""
    work = np.cumsum(np.diff(sets.indptr)[long]) // _CHUNK_WORDS
    parts = np.split(np.arange(len(short)), np.flatnonzero(np.diff(work)) + 1)
    return np.concatenate([sets[short[p]].multiply(sets[long[p]]) @ weights for p in parts]).T


def _adjacent_pairs(
    ids: Ints, owners: Ints, same: Ints, short: Ints, long: Ints
) -> tuple[Floats, Floats]:
    """How many pairs of adjacent words two texts share, and how many more the poorer one has.

    Texts with the same words pool their pairs, since any of them may be the original.
    """
    keys, owners = _runs(ids, owners, 2)
    needed = np.isin(same[owners], np.concatenate([short, long]))
    codes = np.unique(keys[needed], return_inverse=True)[1]
    pairs = _incidence(same[owners[needed]], codes, len(same))
    (shared,) = _overlaps(pairs, np.ones((pairs.shape[1], 1)), short, long)
    fewest = np.full(len(same), len(keys))
    lengths = np.bincount(owners, minlength=len(same))
    np.minimum.at(fewest, same, lengths)
    fewest = np.minimum(fewest, np.diff(pairs.indptr))
    return shared, np.maximum(np.minimum(fewest[short], fewest[long]) - shared, 0)


def _components(size: int, first: Ints, second: Ints) -> Ints:
    links = sparse.coo_matrix((np.ones(len(first), dtype=bool), (first, second)), (size, size))
    found: Ints = connected_components(links, directed=False)[1]
    return found


def _join_unless_template(
    firm: Ints, first: Ints, second: Ints, similarity: Floats, sizes: Ints
) -> Ints:
    """Join the `firm` clusters by these links. Within a template, keep ever closer links only."""
    size, (fewest, most) = len(firm), _TEMPLATE_VARIANTS
    members = np.bincount(firm, minlength=size)
    kept = np.ones(len(first), dtype=bool)
    for stricter in (*_SIMILAR, np.inf):
        joined = _components(size, first[kept], second[kept])
        texts = np.bincount(joined, members, size)
        length = np.bincount(joined[firm], sizes, size) / np.maximum(texts, 1)
        variants = np.bincount(joined, members > 0, size)
        largest = np.zeros(size, dtype=np.int64)
        np.maximum.at(largest, joined, members)
        template = variants > np.maximum(fewest, np.minimum(length, min(most, size / 10)))
        # Many edits of one text gather around it, but a template has no such centre.
        template &= 3 * largest < texts
        kept &= ~template[joined[first]] | (similarity >= stricter)
    return _components(size, first[kept], second[kept])[firm]
