import collection  # noqa: F401 - it keeps this package's old paths importable.
