"""Labels by a language model, or by a classifier that learns from people's."""
