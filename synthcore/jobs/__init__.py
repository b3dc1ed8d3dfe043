"""The jobs behind the commands, as Python functions."""
