"""Plumbing that imports nothing else of ours."""
