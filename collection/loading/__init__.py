"""Reading files, and storing what they hold."""
