import re

import pytest

from tests.browser.pages import PHONE, assert_accessible, fill_in
from tests.support.studies import launch, load, status

ARABIC = [
    "ليلى: حصلت على الوظيفة!",
    "سامي: مبروك!",
    "هدى: تقدمت لها أنا أيضا.",
    "ليلى: لم أكن أعرف.",
    "سامي: موقف محرج.",
    "هدى: لا بأس.",
]
WORDS = ["لطيف", "متعب", "سعيد", "قلق", "فخور"]


@pytest.mark.long
@pytest.mark.once
def test_a_three_person_arabic_study_shows_no_english_word(browser, tmp_path):
    record = {"turns": ARABIC * 7, "base_turn": 41}
    load([record], "--language", "ar")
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
        page.goto(f"{launch(stage, '--reward', '0.50', '--completion-code', '123')}?worker={stage}")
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
    assert status()["votes"] == 5
