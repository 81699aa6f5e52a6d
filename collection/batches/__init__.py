"""Pricing, opening and closing batches, and their progress."""
