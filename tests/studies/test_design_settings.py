"""The settings that make a study's design, and the ready designs."""

import json

import jsonschema
import pytest
import yaml

import reflect
from collection.lib.errors import ReflectError
from collection.models import Study
from collection.studies.catalog import default_questions, default_wording
from collection.studies.ready_designs import ready_designs
from tests.support.designs import WITH_A_CONTROL, controlled
from tests.support.studies import join, launch, load, run

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once]
CHECK = {"stage": 2, "text": "Whose part?", "right_answer": "Mine", "wrong_answers": ["Theirs"]}


def test_an_ordinary_study_has_no_key_of_a_design_and_a_design_comes_back_from_its_file(tmp_path):
    study = reflect.study("s")
    ordinary = study.settings(checks=[CHECK])
    left_out = set(ordinary) - set(yaml.safe_load(run("settings", "s")[0]))
    assert left_out == {"conditions", "show", "inferences_per_question", "questionnaire", "response_rubric"}
    assert (ordinary["checks"], len(ordinary["wording"])) == ([CHECK], 3)

    checks = [CHECK, CHECK | {"condition": "reflex"}]
    given = {"inferences_per_question": 3, "show": ["context", "persona"], "checks": checks}
    designed = study.settings(conditions=WITH_A_CONTROL, wording={"overview": "Hello."}, **given)
    assert designed.items() >= given.items()
    assert designed["wording"]["overview"] == "Hello."
    assert designed["conditions"] == [
        {"name": "reflect", "inferences": True},
        {"name": "reflex", "inferences": False, "wording": {"stage_2": default_wording("control")}},
    ]
    assert study.apply({"conditions": WITH_A_CONTROL}) == []
    (file := tmp_path / "s.yaml").write_text(run("settings", "s")[0])
    jsonschema.validate(yaml.safe_load(file.read_text()), json.loads(run("schema", "settings")[0]))
    run("apply", "twin", file)
    study.copy("copy")
    assert reflect.study("twin").settings() == reflect.study("copy").settings() == designed
    assert study.settings(conditions=[], show=[], inferences_per_question=1, checks=[CHECK]) == ordinary


def test_a_design_that_cannot_be_run_is_refused_and_changes_nothing():
    load(1).systems.create(name="Gpt")
    study, one = reflect.study("s"), {"name": "a"}
    before, own = study.settings(), {"wording": {"stage_2": "Be brief."}}
    mistakes = {
        "at least two": {"conditions": [one]},
        "at most 6": {"conditions": [{"name": f"c{number}"} for number in range(7)]},
        "must show inferences": {"conditions": [{"name": name, "inferences": False} for name in "ab"]},
        "conditions.2.name: “A” is taken": {"conditions": [one, {"name": "A"}]},
        "only letters": {"conditions": [one, {"name": "b, c"}]},
        "called “Original”": {"conditions": [one, {"name": "Original"}]},
        "called “gpt”": {"conditions": [one, {"name": "gpt"}]},
        "no such key": {"conditions": [one, {"name": "b", "wording": {"consent": "Yes?"}}]},
        "Nothing fills in {age}": {"conditions": [one, {"name": "b", "wording": {"stage_2": "At {age}."}}]},
        "Only a study with conditions": {"wording": {"overview": "Hello."}},
        "The study has none": {"checks": [CHECK | {"condition": "a"}]},
        "in reflex would get no": {"conditions": WITH_A_CONTROL, "checks": [CHECK]},
        "in reflect would get no": {
            "conditions": WITH_A_CONTROL,
            "checks": [CHECK | {"condition": "reflex"}],
        },
        "Only Stage 2": {
            "conditions": WITH_A_CONTROL,
            "checks": [CHECK | {"stage": 1, "condition": "reflex"}],
        },
        "must name its condition": {
            "conditions": [one | own, {"name": "b"} | own],
            "checks": [CHECK | {"condition": name} for name in ("a", "b", "")],
        },
        "at least 1": {"inferences_per_question": 0},
        "given twice": {"show": ["context", "Context"]},
        "none of its dialogues has": {"show": ["persona"]},
    }
    for message, given in mistakes.items():
        with pytest.raises(ReflectError, match=message):
            study.apply(given | {"seed": 1})
    assert study.settings() == before


def test_a_design_freezes_while_it_is_priced_and_for_good_once_it_is_seen():
    def refuses(reason, **given):
        with pytest.raises(ReflectError, match=reason):
            study.apply(given)

    load(1)
    study = reflect.study("s")
    launch(1)
    refuses("priced", inferences_per_question=2)
    study.close()
    study.apply({"inferences_per_question": 2})
    join(launch(1), "ann").work_to_the_end("by Ann")
    study.close()
    refuses("has seen a Stage 1 task", inferences_per_question=3)
    refuses("has seen a task", show=["context"])

    launch(2)
    refuses("priced", conditions=WITH_A_CONTROL)
    study.close()
    study.apply({"conditions": WITH_A_CONTROL})
    assert join(launch(2), "bob").page.stage == 2
    study.close()
    refuses("has begun Stage 2", conditions=[])
    refuses("has begun", conditions=[WITH_A_CONTROL[0], WITH_A_CONTROL[1] | {"wording": {"stage_2": "Hi."}}])


def test_a_study_keeps_its_own_copy_of_a_rubric_which_follows_edits_only_until_it_is_frozen():
    def ask(question):
        reflect.rubric({"name": "own", "criteria": [{"key": "q", "question": question}]})

    def asked(name):
        return Study.objects.get(name=name).questionnaire["questions"][0]["question"]

    load(1)
    study, given = reflect.study("s"), {"questionnaire": "own", "response_rubric": "intent"}
    ask("First?")
    assert study.settings(**given).items() >= given.items()
    ask("Second?")
    assert (asked("s"), study.apply(given), asked("s")) == ("First?", ["questionnaire"], "Second?")
    link = launch(1)
    ask("Third?")
    assert study.apply(given) == []
    study.copy("copy")
    assert asked("s") == asked("copy") == "Second?"
    with pytest.raises(ReflectError, match="priced"):
        study.settings(questionnaire="")
    with pytest.raises(ReflectError, match="compares two replies"):
        study.settings(response_rubric="pairwise")
    assert study.apply({"response_rubric": ""}) == ["response_rubric"]
    join(link, "ann")
    study.close()
    with pytest.raises(ReflectError, match="has seen the questionnaire"):
        study.settings(questionnaire="about_you")


def test_the_default_texts_of_conditions_follow_the_language_even_once_they_are_frozen():
    join(controlled(), "bob")
    tasks = set(Study.objects.get().tasks.all())
    settings = reflect.study("s").settings(language="de")
    assert settings["wording"]["overview"] == default_wording("overview", "de") != default_wording("overview")
    own = settings["conditions"][1]["wording"]["stage_2"]
    assert own == default_wording("control", "de") != default_wording("control")
    assert set(Study.objects.get().tasks.all()) == tasks


def test_ready_designs_are_settings_files_in_the_studys_language():
    study = reflect.study("s")
    assert study.apply(design="paper") == []
    assert ready_designs()["paper"].settings_in("de")["questions"] == default_questions("de")

    run("apply", "new", "--design", "control")
    conditions = yaml.safe_load(run("settings", "new")[0])["conditions"]
    assert [each["inferences"] for each in conditions] == [True, False]

    study.apply(design="many-inferences")
    english, spanish = study.settings(), study.settings(language="es")
    assert (len(english["questions"]), english["inferences_per_question"]) == (10, 3)
    assert all(one != other for one, other in zip(english["questions"], spanish["questions"], strict=True))
    study.apply(design="control")
    assert study.settings()["questions"] == default_questions("es")
    assert study.settings()["conditions"][1]["wording"]["stage_2"] == default_wording("control", "es")
