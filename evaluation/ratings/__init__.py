"""Rubrics, rating rounds and their statistics."""
