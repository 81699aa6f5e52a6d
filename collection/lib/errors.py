class ReflectError(Exception):
    """Something that the user can mend. Its message is shown to them as it is."""
