"""The settings of config.toml. `schema` and its tables are pure; only `file` reads the disk."""
