"""A study's figures, for the dashboard and for a paper."""
