"""Objects of Hugging Face's `datasets` library, as DataFrames."""

from itertools import islice
from typing import Any, Protocol, TypeVar, cast

import pandas as pd

from synthcore.contracts import DataError
from synthcore.data.limits import MAX_ROWS

T = TypeVar("T")


class HubDataset(Protocol):
    """A `datasets.Dataset` or `datasets.IterableDataset`."""

    @property
    def features(self) -> Any: ...

    def with_format(self) -> Any: ...


def unwrap_dataset(source: HubDataset | T) -> pd.DataFrame | T:
    """A dataset's rows, with each ClassLabel by its name. Anything else comes back as it is."""
    if _is(source, "DatasetDict", "IterableDatasetDict"):
        splits = [str(split) for split in cast("dict[Any, Any]", source)]
        raise DataError(
            f"That is a {type(source).__name__}, with the splits {splits}. "
            f"Pass one of them, as in dataset[{next(iter(splits), 'train')!r}]."
        )
    return _frame(source) if _is(source, "Dataset", "IterableDataset") else cast("T", source)


def _is(value: object, *names: str) -> bool:
    """`isinstance`, without importing the library."""
    return any(
        cls.__name__ in names and cls.__module__.startswith("datasets.")
        for cls in type(value).__mro__
    )


def _frame(dataset: Any) -> pd.DataFrame:
    if _is(dataset, "Dataset"):
        _check_rows(len(dataset))
        # Without that option, whole numbers beside a gap would become floats.
        frame: pd.DataFrame = dataset.with_format("arrow")[:].to_pandas(integer_object_nulls=True)
    else:
        rows = list(islice(dataset.with_format(None), MAX_ROWS + 1))
        _check_rows(len(rows))
        frame = pd.DataFrame(rows, dtype=object)
    for column, feature in (dataset.features or {}).items():
        if _is(feature, "ClassLabel") and column in frame:
            # -1, the library's mark for an unlabelled row, has no name and so becomes a gap.
            frame[column] = frame[column].map(dict(enumerate(feature.names)))
    return frame


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise DataError(
            f"The dataset has more than the limit of {MAX_ROWS:,} rows. "
            "Use a sample, as in dataset.shuffle(seed=0).take(100_000)."
        )
