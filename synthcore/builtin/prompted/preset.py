"""The base of the paraphrase generators that plugins tie to their own backend."""

from typing import Any, ClassVar

from attrs import field, fields_dict, frozen

from synthcore.builtin.prompted.paraphrase import Paraphrase
from synthcore.contracts import LanguageModel, RecipeError


@frozen(kw_only=True)
class Preset(Paraphrase):
    """A subclass sets `backend` to a language model class with `model` and `base_url`."""

    backend: ClassVar[type]

    model: str | None = field(
        default=None, metadata={"help": "The model's name; unset uses the one that --llm names."}
    )
    base_url: str | None = field(
        default=None, metadata={"help": "Another address for that model's API."}
    )

    def __attrs_post_init__(self) -> None:
        # Ignoring it would send the rows somewhere that the user did not mean.
        if self.base_url is not None and self.model is None:
            raise RecipeError("A generator's base_url needs its option `model` too. Set both.")

    @property
    def language_model(self) -> LanguageModel | None:
        if self.model is None:
            return None
        model: LanguageModel = self.backend(model=self.model, base_url=self.base_url)
        return model

    def check(self) -> None:
        if check := getattr(self.language_model, "check", None):
            check()


def with_default(option: str, default: object) -> Any:
    """An option of `Paraphrase` with another default, keeping its help and its validator."""
    inherited = fields_dict(Paraphrase)[option]
    return field(default=default, validator=inherited.validator, metadata=dict(inherited.metadata))
