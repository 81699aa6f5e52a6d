"""The paper kit: a study as LaTeX and CSV tables, PDF charts, a methods paragraph and an appendix."""
