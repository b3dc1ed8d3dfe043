"""The Recipe, its TOML form, overrides, defaults and checks."""
