"""What changes in a pack's rows as they come into this home, besides their keys."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from collection.lib.errors import Note, ReflectError
from collection.lib.redaction import ERASED
from collection.models import Assignment, Batch, Decision
from collection.models.channel_traits import TRAITS
from collection.models.custody import Custody
from collection.models.studies import DEFAULT_MODEL, new_key
from collection.models.terms import unchecked_terms, web_address
from quality.reports.disclosure import model_name
from reflect_site.packs.keys import Keys
from reflect_site.packs.tables import KEPT_JOBS, Row
from reflect_site.packs.talks import adapt_talks
from reflect_site.services.server_paths import is_hub_name

# Background work must not end a hold before the rows around it are there.
HOLDS_WAIT = timedelta(days=1)


class Adapting:
    def __init__(
        self,
        study: Row,
        keys: Keys,
        is_erased: Callable[[str], bool],
        *,
        takes_over: bool,
        same_accounts: bool,
        is_shell: bool,
    ) -> None:
        """`study` has the values that hide the study while it is stored."""
        self.study, self.keys, self.is_erased = study, keys, is_erased
        self.takes_over, self.same_accounts, self.is_shell = takes_over, same_accounts, is_shell
        self.ids_from = self.last_given_id = 0
        self.were_running: list[int] = []  # The pack's keys of the batches that were not closed.
        self.notes: list[Note] = []

    def __call__(self, table: str, row: Row) -> None:
        match table:
            case "collection.study":
                self.ids_from = self.last_given_id = row["last_given_id"]
                row |= self.study | {"model": self.sentence_model(row["model"])}
            case "collection.modelrevision" if not (self.is_shell or is_hub_name(row["name"])):
                row["name"] = model_name("/" + row["name"].lstrip("/"))
            case "collection.batch":
                self.batch(row)
            case "collection.platformstate":
                row["filters"] = [self.without_erased(each, "selected_values") for each in row["filters"]]
            case "collection.job" if row["kind"] not in KEPT_JOBS or row["study_id"] is None:
                raise ValueError("No pack holds such a job.")
            case "collection.upload" if not self.keys["collection.job"].find(row["job_id"] or 0):
                row["job_id"] = None
            case "collection.hit":
                row["token"] = new_key()
            case "collection.worker" if row["decision_under_way"]:
                raise ValueError("No pack is made during a decision on a worker.")
            case "collection.visit" if not self.study["without_ids"]:
                # The study's next batch on that platform puts the worker on its own list.
                row["on_cohort_list"] = False
            case "collection.assignment" if row["status"] == Assignment.Status.HELD or row["keeps_pay"]:
                row["expires_at"] = timezone.now() + HOLDS_WAIT
            case "collection.inference":
                row["given_id"] = row["given_id"] or row["id"] + self.ids_from
                self.last_given_id = max(self.last_given_id, row["given_id"])
            case "collection.payout":
                row["custody"] = self.custody(row)
            case "collection.decision":
                str(Decision(action=row["action"], details=row["details"]))  # This raises if pages would.
            case "evaluation.round" if not self.same_accounts:
                row["roster_writer_id"] = None
            case "evaluation.rater" if not self.same_accounts:
                row["user_id"] = None
            case _:
                adapt_talks(table, row)

    def sentence_model(self, name: str) -> str:
        if self.is_shell or is_hub_name(name):
            return name
        text = "The study's sentence model was a folder on its server, so it now has the default one."
        self.notes.append(Note(text, "model_reset"))
        return DEFAULT_MODEL

    def custody(self, row: Row) -> str:
        """A row that is to be taken over stays out of reach until the study shows."""
        is_due = self.takes_over and row["custody"] == Custody.HANDED_OVER
        return Custody.HANDED_OVER if is_due else Custody.ELSEWHERE

    def batch(self, row: Row) -> None:
        terms = unchecked_terms(self.without_erased(row["terms"], "allowlist"))
        try:
            web_address(terms.return_url)
        except ReflectError as error:
            raise ValueError("A batch's return URL is none.") from error
        if row["channel"] not in TRAITS or terms.channel not in TRAITS:
            raise ValueError("A batch has no known channel.")
        if row["status"] != Batch.Status.CLOSED:
            self.were_running.append(row["id"])
        row |= {"status": Batch.Status.CLOSED, "ended": True, "lacks_cents": 0, "terms": terms}
        row |= {"key": new_key(), "custody": self.custody(row), "given_id": row["given_id"] or row["id"]}

    def without_erased(self, values: Row, name: str) -> Row:
        ids = values.get(name, [])
        return (
            values | {name: [ERASED if self.is_erased(str(each)) else each for each in ids]}
            if ids
            else values
        )
