"""Conformance checks for components and plugins. They raise, so any test runner will do."""

from synthcore.testing.checks import check_component
from synthcore.testing.failures import ConformanceError
from synthcore.testing.plugins import (
    announced,
    check_commands,
    check_light_import,
    check_reader,
    check_search,
    installed,
)
from synthcore.testing.sample import SAMPLE, echo

__all__ = [
    "SAMPLE",
    "ConformanceError",
    "announced",
    "check_commands",
    "check_component",
    "check_light_import",
    "check_reader",
    "check_search",
    "echo",
    "installed",
]
