"""Figures about a study's talks: their common ground, how partners were rated, and how they ended."""
