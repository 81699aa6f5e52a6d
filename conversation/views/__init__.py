"""The workers' pages of a talk."""
