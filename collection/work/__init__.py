"""A worker's way from arrival to submission."""
