"""Scripts for those who work on Reflect. They are not installed with it."""
