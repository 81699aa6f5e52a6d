"""Patterns over a worker's tasks that ask a person to look at the worker."""
