"""Loads a file's contents into a study: its dialogues, any work, and the verdicts that follow."""
