import re

import pytest

from collection.lib.text import word_count
from collection.models import Study
from collection.models.studies import MULTILINGUAL_MODEL
from quality.flags.abuse import abuse_flags
from quality.flags.answers import Answer
from reflect_site.services.settings import apply_settings, read_settings
from tests.support.browsers import PHONE, assert_accessible, fill_in
from tests.support.people import Person
from tests.support.studies import launch, load, write_jsonl
from tools import translations

ARABIC = [
    "ليلى: حصلت على الوظيفة!",
    "سامي: مبروك!",
    "هدى: تقدمت لها أنا أيضا.",
    "ليلى: لم أكن أعرف.",
    "سامي: موقف محرج.",
    "هدى: لا بأس.",
]
WORDS = ["لطيف", "متعب", "سعيد", "قلق", "فخور"]


@pytest.mark.once
@pytest.mark.parametrize("code", ["de", "es", "zh_Hans", "ar"])
def test_each_catalogue_is_whole_and_compiled(code):
    path = translations.LOCALES / code / "LC_MESSAGES" / "django.po"
    catalog = translations.read(path)
    lacking = [
        each.id
        for each in translations.template()
        if each.id and not (catalog.get(each.id) and catalog[each.id].string and all(catalog[each.id].string))
    ]
    assert (lacking, list(catalog.check())) == ([], [])
    assert not any('"' in "".join(each.string) for each in catalog if each.id)
    assert path.with_suffix(".mo").read_bytes() == translations.compiled(catalog)


@pytest.mark.django_db(transaction=True)
def test_defaults_follow_the_language_and_what_was_written_stays(page):
    study = load(1)
    apply_settings(study, {"wording": {"consent": "Unser Text."}})
    settings = read_settings(study) | {"language": "German", "currency": "EUR"}
    assert "questions" in apply_settings(study, settings)
    assert apply_settings(study, settings) == []
    assert (study.language, study.model, study.wording("consent").text) == (
        "de",
        MULTILINGUAL_MODEL,
        "Unser Text.",
    )
    welcome = Person().open(launch(1, "--reward", "0.50"))
    assert (welcome.tree.get("lang"), "0,50 €" in welcome.text, "common sense" in welcome.text) == (
        "de",
        True,
        False,
    )
    assert "English-only" in page("overview").text


def test_words_are_counted_and_abuse_is_found_without_spaces():
    assert word_count("他今天很高兴因为找到了工作") > 8 > word_count("很高兴")
    [flag] = abuse_flags(Study(pk=1, abusive_terms="笨蛋"), [Answer(1, 1, 1, 1, "你这个笨蛋啊")])
    assert "“笨蛋”" in flag.reason


@pytest.mark.once
def test_a_three_person_arabic_study_shows_no_english_word(site, browser, tmp_path):
    record = {"turns": ARABIC * 7, "base_turn": 41}
    site.run("load", "s", write_jsonl(site.folder / "d.jsonl", [record]), "--language", "ar")
    site.serve()
    page = browser.new_page(viewport=PHONE)

    def look(name):
        labels = page.eval_on_selector_all("[aria-label]", "all => all.map(each => each.ariaLabel).join(' ')")
        shown = " ".join([page.title(), page.text_content("body"), labels])
        assert set(re.findall("[A-Za-z]{3,}", re.sub("<[^>]*>", "", shown))) == {"Reflect"}
        assert page.evaluate("document.dir === 'rtl' && document.documentElement.scrollWidth <= innerWidth")
        page.screenshot(path=tmp_path / f"{name}.png")

    def submit():
        with page.expect_navigation():
            page.click(".primary")

    stage_2 = {f"plausible_{n}": "yes" for n in range(1, 6)} | {
        f"response_{n}": f"أنت {word} اليوم" for n, word in enumerate(WORDS, 1)
    }
    for stage, form in ((1, {f"answer_{n}": word for n, word in enumerate(WORDS, 1)}), (2, stage_2)):
        page.goto(f"{site.launch(stage, '--reward', '0.50', '--completion-code', '123')}?worker={stage}")
        look(f"{stage}-welcome")
        page.check("[name=consent]")
        submit()
        look(f"{stage}-task")
        submit()
        look(f"{stage}-errors")
        assert_accessible(page)
        fill_in(page, form)
        submit()
        look(f"{stage}-done")
    assert site.status()["votes"] == 5
