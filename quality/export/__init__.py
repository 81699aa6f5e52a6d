"""The data set in each of its formats."""
