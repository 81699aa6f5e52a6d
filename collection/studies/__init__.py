"""A study, its base turns and its audit trail."""
