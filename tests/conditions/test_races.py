"""A crowd that arrives all at once, at a real server."""

from collections import Counter

from tests.support.studies import dialogue, write_jsonl
from tests.work.test_races import all_at_once

DESIGN = """
inferences_per_question: 3
votes_required: 2
conditions: [{name: reflect}, {name: reflex, inferences: false}]
"""


def test_racing_workers_are_drawn_evenly_and_fill_every_set_in_every_condition(site):
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [dialogue(n) for n in range(4)]))
    (site.folder / "design.yaml").write_text(DESIGN)
    site.run("apply", "s", "design.yaml")
    site.serve()
    first, second = site.launch(1), site.launch(2)
    assert (
        sum(all_at_once(12, lambda person, n: person.join(first, f"w{n}").work_to_the_end(f"by {n}"))) == 12
    )

    judges = all_at_once(16, lambda person, n: person.join(second, f"j{n}"))
    assert Counter("plausible_1" in each.page.html for each in judges) == {True: 8, False: 8}
    assert sum(all_at_once(16, lambda person, n: judges[n].work_to_the_end(f"by {n}"))) == 48
    rows = site.export("--format", "flat")
    assert list(Counter((row["dialogue_id"], row["condition"]) for row in rows).values()) == [30] * 8
    assert "Traceback" not in site.logged()
