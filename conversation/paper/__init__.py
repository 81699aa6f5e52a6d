"""What the paper kit and the report tell of a study's talks."""
