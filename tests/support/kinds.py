"""A rubric with every kind of question, and scripted answers to it."""

import reflect

TONE = {
    "key": "tone",
    "question": "What is its tone?",
    "type": "several",
    "options": ["warm", "dry, flat", "odd"],
}
SUITS = {
    "key": "suits",
    "question": "Which suits it?",
    "type": "ranking",
    "options": ["cause", "feeling", "next"],
}
MOOD = {
    "key": "mood",
    "question": "Its mood?",
    "lowest": -3,
    "highest": 3,
    "low_label": "Grim",
    "high_label": "Glad",
}
SURE = {"key": "sure", "question": "How sure are you?", "lowest": 0, "highest": 100}
WHY = {"key": "why", "question": "Why?", "type": "text"}
EVERY_KIND = [TONE, SUITS, MOOD, SURE, WHY]


def rubric_of(*criteria, target="dialogue"):
    reflect.rubric({"name": "kinds", "target": target, "criteria": list(criteria or EVERY_KIND)})


def filled(place=1, *, tone=("warm", "odd"), suits="231", mood=-2, sure=70, why="=It is <b>fine</b>."):
    """What a page posts about one item. `suits` has each option's place."""
    given = {"tone": list(tone), "suits": list(suits), "mood": mood, "sure": sure, "text-why": why}
    return {f"{name}_{place}": value for name, value in given.items()}
