"""A study's own pages and downloads."""

from tests.access.routes.table import ANY_RESEARCHER, NO_ONE, RESEARCHERS, File, get, post, table

PAGES = """
    overview dialogues upload base_turns review exports runs settings_file previews fair_pay members
    ratings qualification measures ratings_csv report paper_kit talks talk_results
"""


@table
def the_list_of_studies(w):
    yield get("collection_study_changelist", ANY_RESEARCHER)
    yield get("collection_study_add", ANY_RESEARCHER)
    yield post("collection_study_add", ANY_RESEARCHER, name=w.study.name)
    yield get("collection_study_change", RESEARCHERS, w.study.pk)
    yield post("collection_study_change", RESEARCHERS, w.study.pk, name="Renamed")
    yield get("collection_study_history", RESEARCHERS, w.study.pk)
    yield get("collection_study_delete", NO_ONE, w.study.pk)


@table
def pages_of_a_study(w):
    pk = w.study.pk
    for page in PAGES.split():
        yield get(f"study_{page}", RESEARCHERS, pk)
    for page, *args in [
        ("preview", 1, "task"),
        ("batch_preview", w.batch.pk, "welcome"),
        ("invites", w.batch.pk),
        ("round", w.round.number),
        ("read", w.round.number),
        ("ratings_chart", w.round.number, w.chart),
        ("replies", w.output.system_id),
        ("payout_sheet", w.payout.number),
        ("download", w.download.pk),
        ("prepared_file", w.download.pk),
        ("export", "raw"),
        ("talk", w.talk.pk),
    ]:
        yield get(f"study_{page}", RESEARCHERS, pk, *args)
    yield post("study_dialogues", RESEARCHERS, pk, delete=w.upload.pk)
    yield post("study_upload", RESEARCHERS, pk, upload="store", source=File("d.json", "[]"))
    yield post("study_base_turns", RESEARCHERS, pk, min_turns=2)
    yield post("study_job", RESEARCHERS, pk, cancel=w.waiting_job.pk)
    yield post("study_job", RESEARCHERS, pk, restart=w.failed_job.pk)
    yield post("study_invites", RESEARCHERS, pk, w.batch.pk, names="Dee")
    yield post("study_wording_preview", RESEARCHERS, pk, kind="consent", text="Words")
