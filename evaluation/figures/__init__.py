"""Every figure about a round: what is measured, by whose labels, with its count and interval."""
