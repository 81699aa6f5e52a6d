"""Making and finding studies."""

from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, to_locale

from collection.lib.errors import ReflectError
from collection.lib.languages import django_code, speaking
from collection.models import Question, Study, Wording
from collection.models.tasks import SEEN

DEFAULT_QUESTIONS = [
    ("Speaker's attributes", gettext_noop("How would you describe {speaker}?")),
    ("Prerequisites", gettext_noop("What might have happened before?")),
    ("Consequences", gettext_noop("What might happen after?")),
    ("Speaker's emotion", gettext_noop("What is {speaker} feeling now?")),
    ("Responder's emotion", gettext_noop("What are you ({responder}) feeling now?")),
]


def find_study(name: str) -> Study:
    study = Study.objects.filter(name=checked_name(name)).first()
    if study is None:
        names = ", ".join(Study.objects.order_by("name").values_list("name", flat=True))
        hint = f" There are: {names}." if names else ""
        code = "no_study" if names else "no_studies"
        raise ReflectError(f"There is no study named “{name}”.{hint}", code=code)
    return study


def listed_studies(*, archived: bool = False) -> QuerySet[Study]:
    """Lists the studies, newest first. With `archived`, archived ones are listed too."""
    return (Study.objects.all() if archived else Study.objects.filter(archived=False)).order_by("-pk")


def checked_name(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise ReflectError("A study's name must be 1 to 100 printable characters.")
    return name


@transaction.atomic
def ensure_study(name: str, *, simulated: bool = False) -> Study:
    study, created = Study.objects.get_or_create(name=checked_name(name), defaults={"simulated": simulated})
    if created:
        add_defaults(study)
    return study


def add_defaults(study: Study) -> None:
    Question.objects.bulk_create(
        Question(study=study, position=position, dimension=dimension, text=text)
        for position, (dimension, text) in enumerate(DEFAULT_QUESTIONS, start=1)
    )
    Wording.objects.bulk_create(
        Wording(study=study, kind=kind, text=default_wording(kind)) for kind in Wording.Kind.values
    )


def default_wording(kind: str, language: str = "en") -> str:
    own = (Path(folder) / to_locale(django_code(language)) / f"{kind}.md" for folder in settings.LOCALE_PATHS)
    path = next(filter(Path.exists, own), Path(__file__).with_name("wording") / f"{kind}.md")
    return path.read_text(encoding="utf-8").strip()


def default_questions(language: str) -> list[dict[str, str]]:
    """Translates the default questions. Their dimensions stay English, since only researchers read those."""
    with speaking(language):
        return [{"dimension": dimension, "text": _(text)} for dimension, text in DEFAULT_QUESTIONS]


def reword(study: Study, kind: str, text: str, *, condition: str = "") -> None:
    text = text.replace("\r\n", "\n").strip()
    if text != study.wordings.filter(kind=kind, condition=condition).latest("pk").text:
        Wording.objects.create(study=study, kind=kind, condition=condition, text=text)


def has_work(study: Study) -> bool:
    """Whether anything rests on the study's questions."""
    return study.tasks.filter(SEEN).exists() or study.dialogues.filter(pinned=True).exists()
