"""The cache, retries, concurrency and caps around any language model, and help for backends."""

from synthcore.llm.hosted import Endpoint, HostedModel, Service, shared, token_counts
from synthcore.llm.limits import Limits
from synthcore.llm.requests import ANSWERS, estimate_tokens, request_seed, request_timeout
from synthcore.llm.runtime import DRY_RUN, Runtime
from synthcore.llm.thoughts import has_thoughts, strip_thoughts

__all__ = [
    "ANSWERS",
    "DRY_RUN",
    "Endpoint",
    "HostedModel",
    "Limits",
    "Runtime",
    "Service",
    "estimate_tokens",
    "has_thoughts",
    "request_seed",
    "request_timeout",
    "shared",
    "strip_thoughts",
    "token_counts",
]
