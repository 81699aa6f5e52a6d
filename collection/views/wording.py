"""Instructions with a dialogue's fields in place of their placeholders."""

from markupsafe import Markup

from collection.lib.placeholders import fill
from collection.lib.shown_fields import fillings
from collection.models import Dialogue, Study, Wording
from collection.models.studies import rendered


def filled(wording: Wording, study: Study, dialogue: Dialogue | None = None) -> str:
    """Renders the wording. The fields go in after that, so that nothing in them is read as Markdown."""
    if not study.show:
        return wording.html
    texts = fillings(study.show, dialogue)
    # Markdown leaves these characters of Unicode's private use alone.
    marks = {key: f"\ue000{number}\ue001" for number, key in enumerate(texts)}
    html = rendered(fill(wording.text, marks, markdown=True))
    return Markup(
        fill(html, {marks[key]: Markup("<bdi>{}</bdi>").format(text) for key, text in texts.items()})
    )
