"""The executor for a Ray cluster that shares no disk with this machine."""
