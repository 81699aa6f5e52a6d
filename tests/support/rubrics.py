"""A rubric with every kind of question, and a worker's answers to it."""

from evaluation.ratings.rubrics import store_rubric

EVERY_KIND = {
    "name": "every_kind",
    "criteria": [
        {"key": "sure", "question": "Are you sure?", "definition": "Sure means **very** sure."},
        {"key": "mood", "question": "Which mood?", "options": ["calm: at ease", "=cross"]},
        {"key": "pets", "question": "Which pets?", "type": "several", "options": ["cat", "dog"]},
        {"key": "meals", "question": "Rank the meals.", "type": "ranking", "options": ["tea", "lunch"]},
        {"key": "warmth", "question": "How warm?", "lowest": -2, "highest": 2},
        {"key": "why", "question": "<b>Why?</b>", "type": "text"},
    ],
}
POSTED = {"sure": "no", "mood": "=cross", "pets": ["cat", "dog"], "meals": ["2", "1"], "warmth": "-2"}
EXPORTED = POSTED | {"meals": ["lunch", "tea"], "warmth": -2}


def every_kind():
    return store_rubric(EVERY_KIND).name


def about(why="Because of my tortoise"):
    return {f"about-{key}": value for key, value in POSTED.items()} | {"text-about-why": why}


def labels(why="Because of my tortoise", boxes=range(1, 6)):
    form = {f"label-{key}_{box}": value for key, value in POSTED.items() for box in boxes}
    return form | {f"text-label-why_{box}": why for box in boxes}


def answer(person, data=None):
    """Sends the questionnaire, which must be on the page."""
    person.press("Continue to the task", data)
    return person
