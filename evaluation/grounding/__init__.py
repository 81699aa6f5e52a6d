"""The Grounding Gaps and Rifts studies, as recipes over generating and labelling."""
