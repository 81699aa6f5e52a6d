"""Machine checks that ask a person to look at an answer."""
