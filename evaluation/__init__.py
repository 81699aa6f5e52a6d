"""Ratings, models and figures: how good a study's data is, and how other systems compare."""
