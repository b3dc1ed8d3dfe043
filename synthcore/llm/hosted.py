"""The base class of backends that speak HTTP."""

from collections.abc import Callable
from functools import cache, wraps
from threading import Lock
from typing import Any, ClassVar, ParamSpec, TypeVar

from attrs import asdict, field, frozen
from attrs.validators import ge, optional

from synthcore.contracts import RecipeError, Request
from synthcore.llm.endpoint import Endpoint, Service, check_url
from synthcore.llm.requests import REASONING_TOKENS, request_seed

_P = ParamSpec("_P")
_T = TypeVar("_T")


@frozen(kw_only=True)
class HostedModel:
    """A base for a backend that speaks HTTP. A subclass sets `service` and adds `complete`."""

    service: ClassVar[Service]

    model: str = field(default="", metadata={"help": "The model's name at the service."})
    base_url: str | None = field(
        default=None,
        validator=lambda owner, option, url: check_url(url, option.name),
        metadata={"help": "Another address for the API. The maker's key is never sent to it."},
    )
    reasoning_tokens: int | None = field(
        default=None,
        validator=optional(ge(0)),
        metadata={
            "help": f"Room for reasoning in each reply; unset is {REASONING_TOKENS} at the maker's "
            "address, and elsewhere once the model is seen to reason."
        },
    )
    send_temperature: bool = field(
        default=True, metadata={"help": "Turn off for a model that refuses a temperature."}
    )
    send_seed: bool = field(
        default=False, metadata={"help": "Send a seed that follows from each request."}
    )

    @property
    def endpoint(self) -> Endpoint:
        return self.service.endpoint(self.base_url)

    @property
    def hidden_tokens(self) -> int:
        """What a reply may cost beyond the request's `max_tokens`. The caps count it."""
        if self.reasoning_tokens is not None:
            return self.reasoning_tokens
        return REASONING_TOKENS if self.endpoint.expects_reasoning else 0

    def identity(self) -> dict[str, Any]:
        """What decides the replies, with the real address wherever that came from."""
        return asdict(self) | {"base_url": self.endpoint.url}

    def check(self) -> None:
        if not self.model.strip():
            raise RecipeError(
                "Services retire their models, so there is no default one. "
                "Name yours, as in --llm BACKEND:MODEL."
            )
        self.endpoint.key()

    def max_tokens(self, request: Request) -> int | None:
        """The limit to send, which services apply to reasoning and text together."""
        return request.max_tokens and request.max_tokens + self.hidden_tokens

    def sampling(self, request: Request) -> dict[str, float | None]:
        """The temperature and the seed, each None unless it is to be sent."""
        return {
            "temperature": request.temperature if self.send_temperature else None,
            "seed": request_seed(request) if self.send_seed else None,
        }


def shared(make: Callable[_P, _T]) -> Callable[_P, _T]:
    """Make one client for each set of arguments, even when many threads ask at once."""
    cached: Callable[..., _T] = cache(make)
    lock = Lock()

    @wraps(make)
    def get(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        with lock:
            return cached(*args, **kwargs)

    return get
