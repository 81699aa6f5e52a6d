"""Turns state that was kept as sentences, or in fields with two meanings, into codes and keys."""

from typing import Any

from django.db import migrations
from django.db.models import F, OuterRef, Q, Subquery

ATTENTION_CODES = {
    "Submitted on the platform after ": "cut_short",
    "Finished after ": "left_undone",
    "Unpaid, but its work ": "unpaid",
    "Work came in after ": "late_work",
    "A return was requested.": "return_requested",
    "A reviewer upheld a flag": "flag_upheld",
}


def split_rounds(apps: Any, schema_editor: Any) -> None:
    tasks = apps.get_model("collection", "Task").objects.filter(stage__in=[1, 2])
    tasks.update(gap_number=F("round") - 1, round=None)


def code_attention(apps: Any, schema_editor: Any) -> None:
    visits = apps.get_model("collection", "Visit").objects.exclude(attention="")
    visits.update(attention_code="refused")  # Any other text was the platform's, which its payment has too.
    for opening, code in ATTENTION_CODES.items():
        visits.filter(attention__startswith=opening).update(attention_code=code)
    apps.get_model("collection", "Batch").objects.filter(channel="link").update(warning="")


def mark_exclusions(apps: Any, schema_editor: Any) -> None:
    decisions = apps.get_model("collection", "Decision").objects.filter(
        subject_type__app_label="collection", subject_type__model="assignment", subject_id=OuterRef("pk")
    )
    left_out = apps.get_model("collection", "Assignment").objects.filter(status="excluded")
    left_out.alias(reason=Subquery(decisions.order_by("-pk").values("reason")[:1])).filter(
        Q(reason="The worker's work was excluded.") | Q(reason__isnull=True, worker__excluded=True)
    ).update(left_out_with_worker=True)
    erased = apps.get_model("collection", "Worker").objects.exclude(erased_at=None)
    erased.filter(platform_id__startswith="erased-").update(id_erased=True)


def link_feedback(apps: Any, schema_editor: Any) -> None:
    responses, notices = (apps.get_model("collection", name).objects for name in ("Response", "Notice"))
    for feedback in apps.get_model("collection", "Feedback").objects.order_by("pk"):
        for response in responses.filter(assignment__worker=feedback.worker_id, text=feedback.answer):
            if feedback.question == f"In reply to “{response.replacement or response.inference.text}”":
                source = response if response.replacement else response.inference
                feedback.quoted_worker_id = source.assignment.worker_id
                feedback.save(update_fields=["quoted_worker"])
        message = f"{feedback.question}\nYou wrote: {feedback.answer}\n\n{feedback.text}".lstrip()
        alike = notices.filter(visit__worker=feedback.worker_id, kind="message", text=message, feedback=None)
        if notice := alike.order_by("pk").first():
            alike.filter(pk=notice.pk).update(feedback=feedback)


def make_jobs(apps: Any, schema_editor: Any) -> None:
    jobs, uploads = (apps.get_model("collection", name).objects for name in ("Job", "Upload"))
    for pk, study_id, outcome, failed in uploads.order_by("pk").values_list(
        "pk", "study", "outcome", "failed"
    ):
        end = {"state": "failed", "error": outcome} if failed else {"state": "done", "outcome": outcome}
        job = jobs.create(study_id=study_id, kind="upload", **(end if outcome else {}))
        uploads.filter(pk=pk).update(job=job)
    for study in apps.get_model("collection", "Study").objects.all():
        failure = {"state": "failed", "error": study.model_error} if study.model_error else {}
        if study.select_in_background:
            jobs.create(study=study, kind="selection", **failure)
        if failure and study.tasks.filter(assignments__awaits_flags=True).exists():
            jobs.create(study=study, kind="flags", **failure)


class Migration(migrations.Migration):
    dependencies = [("collection", "0002_jobs_and_codes")]
    operations = [
        migrations.RunPython(step)
        for step in (split_rounds, code_attention, mark_exclusions, link_feedback, make_jobs)
    ]
