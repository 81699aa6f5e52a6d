"""Live talks between two people, or a person and a model, which end as stored dialogues."""
