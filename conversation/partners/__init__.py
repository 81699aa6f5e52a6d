"""A model as the second side of a talk: its options, prompts and cap, and the making of its replies."""
