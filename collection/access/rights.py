"""What each role may do, and so which studies are a user's. A right is named as a Django permission is."""

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet

from collection.access.acting import acting
from collection.models import Member, Role, Study

APPS = {"collection", "quality", "evaluation"}
VIEW, ADD_STUDY, MANAGE_MEMBERS = "collection.view_study", "collection.add_study", "collection.change_member"
SEE_WORKERS = "collection.view_worker"  # That includes their real ids.
LABEL, ADJUDICATE = "evaluation.add_label", "evaluation.add_finallabel"
SPEND_ON_PLATFORMS, SPEND_ON_MODELS = "collection.spend_on_platforms", "collection.spend_on_models"
OWNERS_ONLY = {"collection.delete_study", MANAGE_MEMBERS}
# No role has these. A superuser gives them to an account or a group, as Django's own permissions.
GRANTED = {SPEND_ON_PLATFORMS, SPEND_ON_MODELS}
# The endings of the rights to what belongs to no study.
OUTSIDE_STUDIES = ("_roster", "_rubric", "_criterion")


class Forbidden(PermissionDenied):
    """The user may know of the thing, but may not do this to it."""


def grants(member: Member, right: str) -> bool:
    if member.only is not None and right not in member.only:
        return False
    match member.role:
        case Role.OWNER:
            return True
        case Role.RESEARCHER:
            return right not in OWNERS_ONLY
        case Role.REVIEWER:
            # No page of the review app shows a platform id or moves money.
            return right.startswith("quality.") or right in {LABEL, ADJUDICATE}
    return right == LABEL


def is_all_powerful(user: User | None) -> bool:
    return user is None or (user.is_active and user.is_superuser)


def memberships_of(user: User) -> dict[int, Member]:
    """The user's memberships by study. They are read once for a request, a job or an action."""
    if not (user.is_active and user.is_staff):
        return {}
    known = acting().memberships
    if user.pk not in known:
        known[user.pk] = {each.study_id: each for each in Member.objects.filter(user=user.pk)}
    return known[user.pk]


def studies_of(user: User | None, right: str = "") -> QuerySet[Study]:
    """The studies in which the user has the right. Without one, all that they may know to exist."""
    if user is None or is_all_powerful(user):
        return Study.objects.filter(being_unpacked=False)
    members = memberships_of(user).values()
    return Study.objects.filter(
        pk__in=[each.study_id for each in members if not right or grants(each, right)]
    )


def may(user: User | None, right: str, study: Study | None = None) -> bool:
    """Whether the user has the right in the study, or else in the study in focus, or else in any."""
    if user is None or is_all_powerful(user):
        return True
    if right.partition(".")[0] not in APPS or right in GRANTED:
        return ModelBackend().has_perm(user, right)
    members, about = memberships_of(user), study or acting().study
    if about and not right.endswith(OUTSIDE_STUDIES):
        return about.pk in members and grants(members[about.pk], right)
    if any(grants(each, right) for each in members.values()):
        return True
    # Someone who may start a study needs these rights before they have one.
    return right.endswith((*OUTSIDE_STUDIES, VIEW, ADD_STUDY)) and ModelBackend().has_perm(user, ADD_STUDY)


def require(user: User | None, right: str, study: Study | None = None) -> None:
    if not may(user, right, study):
        raise Forbidden(why_not(right, study or acting().study))


def why_not(right: str, study: Study | None) -> str:
    if right in GRANTED:
        account = "model endpoint" if right == SPEND_ON_MODELS else "Prolific or MTurk account"
        return f"Your account may not spend through this server's {account}. A superuser can allow it."
    if study is None:
        return "Your account may not do that. A superuser can put it in the Researchers group."
    return f"Your role in {study.name} doesn't allow that. One of its owners can change it."
