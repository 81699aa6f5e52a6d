"""Locks, compiled queries and table statistics."""
