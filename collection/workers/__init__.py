"""What a researcher decides about workers and their work."""
