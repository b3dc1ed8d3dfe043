"""Components that need only the core."""

SYNTHCORE_API = 1
