"""Systems of responses, loaded or written by a model."""
