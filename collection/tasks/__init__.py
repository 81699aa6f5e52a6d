"""Where tasks come from, and which batch offers them."""
