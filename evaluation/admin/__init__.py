"""The admin's pages for rubrics, and for what model runs stored."""

from evaluation.admin import rubrics, runs

__all__ = ["rubrics", "runs"]
