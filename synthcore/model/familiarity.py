"""Which texts are unlike anything that a model was trained on."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from synthcore.contracts import Bools, Floats, Ints
from synthcore.model.fingerprints import HashedWords

_BUCKETS = 1 << 20
"""Words are kept as hashes this short, each of which stands for countless words."""
_FEWEST_WORDS = 6
"""A shorter text may well have no known word, and is judged by its script alone."""
_HIGHEST_FLOOR = 0.25
_FEWEST_KNOWN = 3
"""So many known words are evidence, whatever script the rest of a text is in."""
_SCRIPT_ROWS, _SCRIPT_SHARE = 3, 0.05
"""A script is known if so many training texts, or this share of a class, are mostly in it."""

# The same ten remarks in Chinese, Arabic, Russian and Hindi (model-written).
_TRANSLATIONS = (
    "这个东西真是太棒了|服务态度非常糟糕|我想把我的钱要回来|明天早上会下大雨|"
    "公司今年的利润增长了|我忘记了我的密码|非常感谢你的帮助|飞机晚点了三个小时|"
    "总统签署了新的法律|我讨厌这本无聊的书",
    "هذا الشيء رائع جدا|الخدمة كانت سيئة للغاية|أريد استرداد أموالي|سوف تمطر بغزارة صباح الغد|"
    "ارتفعت أرباح الشركة هذا العام|لقد نسيت كلمة المرور|شكرا جزيلا على مساعدتك|"
    "تأخرت الطائرة ثلاث ساعات|وقع الرئيس قانونا جديدا|أكره هذا الكتاب الممل",
    "эта вещь просто замечательная|обслуживание было ужасным|я хочу вернуть свои деньги|"
    "завтра утром будет сильный дождь|прибыль компании в этом году выросла|я забыл свой пароль|"
    "большое спасибо за вашу помощь|самолёт опоздал на три часа|президент подписал новый закон|"
    "я ненавижу эту скучную книгу",
    "यह चीज़ बहुत शानदार है|सेवा बहुत ही खराब थी|मुझे अपने पैसे वापस चाहिए|"
    "कल सुबह तेज़ बारिश होगी|इस साल कंपनी का मुनाफ़ा बढ़ा|मैं अपना पासवर्ड भूल गया|"
    "आपकी मदद के लिए बहुत धन्यवाद|विमान तीन घंटे देर से आया|"
    "राष्ट्रपति ने नए कानून पर हस्ताक्षर किए|मुझे इस उबाऊ किताब से नफ़रत है",
)
_AGREEMENT = 0.6
"""The mean correlation between a model's scores for the translations, from which it reads them."""


@frozen(eq=False)
class Vocabulary:
    """The hashed words and the scripts of the training texts."""

    words: Ints
    """Sorted."""
    counts: Ints
    """How many real training texts have each, counting copies once. 0 if only added rows do."""
    texts: int
    """The number of those texts."""
    scripts: tuple[str, ...]
    """The commonest first."""
    known_floor: float
    """A share of known words that is well below what any training text has."""
    new_words: float
    """The share of a training text's words that no other has, on average."""
    median_words: float

    @classmethod
    def of(cls, split: HashedWords, groups: Sequence[str], truth: Bools) -> "Vocabulary":
        """`groups` and `truth` are those of the real texts, which come first in `split`."""
        real, scripts = len(groups), _scripts(split)
        owners, ids = _lettered(split, scripts)
        buckets = split.hashes % _BUCKETS
        group = np.unique(np.array(groups, dtype=object), return_inverse=True)[1]
        words = np.unique(buckets[scripts != ""])
        place, own = np.searchsorted(words, buckets)[ids], owners < real
        pairs = np.sort(group[owners[own]] * _BUCKETS + place[own])
        counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % _BUCKETS, minlength=len(words))
        sizes = np.bincount(owners, minlength=len(split.lengths))
        new = np.bincount(owners[own], counts[place[own]] == 1, real) / sizes[:real].clip(1)
        long = sizes[:real] >= _FEWEST_WORDS
        # A class of gibberish or of foreign texts makes such texts familiar.
        usual = [np.quantile(new[rows & long], 0.9) for rows in truth.T if (rows & long).any()]
        most_new = max([*usual, np.quantile(new[long], 0.99)]) if long.any() else 1.0

        def is_known(script: str) -> bool:
            mostly = 2 * np.bincount(owners, (scripts == script)[ids], len(sizes)) >= sizes
            mostly &= sizes > 0
            shares = truth[mostly[:real]].sum(axis=0) / truth.sum(axis=0).clip(1)
            return bool(mostly.sum() >= _SCRIPT_ROWS or shares.max() >= _SCRIPT_SHARE)

        return cls(
            words,
            counts.astype(np.uint32),
            int(group.max()) + 1,
            tuple(
                own for own, _ in Counter(scripts.tolist()).most_common() if own and is_known(own)
            ),
            min(_HIGHEST_FLOOR, float(1 - most_new) / 2),
            float(new.mean()),
            float(np.median(split.lengths[:real])),
        )

    def unfamiliar(self, texts: Sequence[str]) -> Bools:
        """Whether each text is mostly in an unknown script, or has hardly a known word."""
        split = HashedWords.of(texts)
        scripts, is_known = _scripts(split), self._counts(split) >= 0
        owners, ids = _lettered(split, scripts)
        is_foreign = ~is_known & ~np.isin(scripts, self.scripts)
        sizes, known, foreign, minor = (
            np.bincount(owners, own[ids], len(texts))
            for own in (scripts != "", is_known, is_foreign, np.isin(scripts, self.scripts[1:]))
        )
        by_script = (2 * foreign > sizes) & ((known < _FEWEST_KNOWN) | (foreign > 10 * known))
        # A script that few training texts have has few known words, so there they tell nothing.
        judged = (sizes >= _FEWEST_WORDS) & (2 * minor < sizes)
        unfamiliar: Bools = by_script | judged & (known < self.known_floor * sizes)
        return unfamiliar

    def new_word_shares(self, split: HashedWords) -> Floats:
        """For each text, the share of its words that no real training text has."""
        (owners, ids), size = _lettered(split, _scripts(split)), len(split.lengths)
        new = np.bincount(owners, self.texts_with(split)[ids] == 0, size)
        shares: Floats = new / np.bincount(owners, minlength=size).clip(1)
        return shares

    def texts_with(self, split: HashedWords) -> Ints:
        """How many of the `texts` have each word of `split.vocabulary`."""
        return self._counts(split).clip(0)

    def _counts(self, split: HashedWords) -> Ints:
        """-1 for a word that no row had."""
        buckets = split.hashes % _BUCKETS
        places = np.searchsorted(self.words, buckets)
        there = np.append(self.words, _BUCKETS)[places] == buckets
        return np.where(there, np.append(self.counts, 0)[places], -1)


def translation_agreement(logits_of: Callable[[list[str]], Floats]) -> float:
    """How alike a model scores the same remarks in four languages: a mean correlation."""
    texts = [text for language in _TRANSLATIONS for text in language.split("|")]
    logits = logits_of(texts).reshape(len(_TRANSLATIONS), len(texts) // len(_TRANSLATIONS), -1)
    centred = (logits - logits.mean(axis=1, keepdims=True)).reshape(len(logits), -1)
    # Scores that differ by rounding alone count as constant.
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 0.1)
    return float((unit @ unit.T)[np.triu_indices(len(unit), 1)].mean())


def is_multilingual(logits_of: Callable[[list[str]], Floats]) -> bool:
    """Whether a model shows that it reads languages beyond those of its training texts."""
    return translation_agreement(logits_of) >= _AGREEMENT


def _lettered(split: HashedWords, scripts: NDArray[np.str_]) -> tuple[Ints, Ints]:
    """The `owners` and `ids` of the words that start with a letter."""
    kept = (scripts != "")[split.ids]
    return split.owners[kept], split.ids[kept]


def _scripts(split: HashedWords) -> NDArray[np.str_]:
    return np.array([_script(word[0]) for word in split.vocabulary], dtype=str)


@cache
def _script(character: str) -> str:
    """Such as "LATIN", "ARABIC" or "CJK"; "" for what is not a letter."""
    return unicodedata.name(character, "OTHER").partition(" ")[0] if character.isalpha() else ""
