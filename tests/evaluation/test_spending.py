"""The tokens that a run uses, their cost, and its cap."""

import json
import threading
from math import ceil

import pytest
from django.core.management import CommandError

import reflect
from collection.lib.errors import ReflectError
from collection.models import Job
from evaluation.models import Output, TokenUse
from evaluation.spending.budget import StoredMeter
from reflect_site.background.jobs import run_job
from tests.standins import chat as real
from tests.support.labels import log_study
from tests.support.people import fields_of
from tests.support.studies import load, run

pytestmark = [pytest.mark.once, pytest.mark.django_db]
PRICE = "1000/2000"  # A token costs 0.1 cents in, and 0.2 cents out.
LONGEST = ("word " * 79, "stop")  # It takes 99 of its 100 tokens.


def generate(**options):
    return reflect.study("s").generate("m", "plain", **{"max_tokens": 100, "yes": True} | options)


def charged_cents(chat):
    return (chat.prompt_tokens + 2 * chat.completion_tokens) / 10


def test_tokens_are_kept_even_where_they_bought_nothing_and_no_money_is_shown(chat):
    log_study(1)
    good = json.dumps({"act": "other", "warmth": 1})
    chat.script = [*[("No.", "stop")] * 3, ("{", "length"), ("{", "abort"), 429, (good, "stop")]
    # Gemini counts its reasoning only in the total.
    chat.usage = lambda read, written, _: real.usual_usage(read, written, 0) | {"completion_tokens": 0}
    ran = reflect.study("s").label("counselling", model="m", concurrency=1, yes=True)
    used = TokenUse.objects.get()
    assert (used.calls, used.uncounted_calls) == (6, 0)
    assert (used.prompt_tokens, used.reply_tokens) == (chat.prompt_tokens, chat.completion_tokens)
    assert not any(word in str(ran) for word in ("$", "cost", "cents", "cap"))


def test_the_cost_is_the_same_before_and_after_in_a_command_in_python_and_on_a_page(chat, page):
    load(2)
    chat.decide = lambda body: LONGEST
    planned = generate(price=PRICE, dry_run=True)
    assert (planned["total_cents"], planned["currency"]) == (ceil(planned["tokens"] / 10) + 2 * 20, "USD")
    before = f"about ${planned['total_cents'] / 100:.2f}"
    with pytest.raises(ReflectError) as unconfirmed:
        generate(price=PRICE, yes=False)
    assert f"for {before}?" in str(unconfirmed.value)

    ran = generate(price=PRICE)
    assert ran["total_cents"] == ceil(charged_cents(chat))
    after = f"This run cost ${ran['total_cents'] / 100:.2f}, for {chat.prompt_tokens} tokens in and 198 out."
    assert ran.summary.endswith(after)

    options = {"model": "m", "style": "plain", "max_tokens": "100", "price": PRICE}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    out, notes = run("generate", "s", *flags, "--name", "typed", "--yes")
    assert (before in notes, after in out) == (True, True)

    form = fields_of(page("generate")) | options | {"name": "clicked"}
    button = page("generate", form).one("[name=confirm]")
    assert before in button.text
    page("generate", form | {"confirm": button.get("value")})
    run_job(Job.objects.get(state="waiting").pk)
    assert after in page("runs").one("tbody tr").text_content()


@pytest.mark.parametrize("usage", [real.usual_usage, lambda *_: None], ids=["counted", "uncounted"])
def test_a_cap_holds_with_calls_in_parallel_and_on_a_resumed_run(chat, usage):
    load(30)
    chat.decide, chat.usage, chat.seconds = lambda body: LONGEST, usage, 0.01
    for _ in range(3):
        with pytest.raises(ReflectError, match=r"(?s)could pass the cap of \$4.00.*pass cap=") as stopped:
            generate(price=PRICE, cap=4, concurrency=30)
        assert stopped.value.code == "cap"
    assert (300 if usage is real.usual_usage else 50) < charged_cents(chat) <= 400
    assert Output.objects.filter(state="done").count() == len(chat.charged)
    assert "earlier runs have used $3." in generate(price=PRICE, cap=4, dry_run=True).notes[0]
    assert "has 30 responses" in generate(price=PRICE, cap=40).summary
    assert len(chat.charged) == 30


def test_a_cap_counts_the_calls_that_were_under_way_in_a_crash(chat, monkeypatch):
    load(30)
    chat.decide, chat.together = lambda body: LONGEST, threading.Barrier(4)

    def die(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(StoredMeter, "settle", die)
        with pytest.raises(SystemExit):
            generate()
    assert (len(chat.charged), TokenUse.objects.get().uncounted_calls) == (4, 4)
    chat.together = None
    with pytest.raises(ReflectError, match="could pass the cap"):
        generate(price=PRICE, cap=4)
    assert 4 < len(chat.charged) < 9


def test_a_cap_covers_every_try_and_every_model_of_a_run(chat):
    log_study(2)
    chat.decide = lambda body: LONGEST
    study, options = reflect.study("s"), {"model": ["m"], "labeller": "judge", "yes": True, "cap": 12}
    with pytest.raises(ReflectError, match=r"(?s)any length.*pass max_tokens="):
        study.grounding("Bo", price=PRICE, **options)
    with pytest.raises(ReflectError, match=r"(?s)could pass the cap of €12.00.*This run cost €"):
        study.grounding(
            "Bo", price={"m": "1000/2000 eur", "judge": "1000/2000 EUR"}, max_tokens=100, **options
        )
    assert {body["model"] for body in chat.charged} == {"m", "judge"}
    assert 800 < charged_cents(chat) <= 1200


def test_a_capped_run_stops_if_the_endpoint_has_no_limit_on_replies(chat):
    load(3)
    chat.unsupported = {"max_tokens": "Unsupported parameter: max_tokens"}
    with pytest.raises(ReflectError, match="no cap can hold"):
        generate(price=PRICE, cap=90, concurrency=1)
    assert not chat.charged
    chat.unsupported, chat.decide = {}, lambda body: ("word " * 900, "stop")
    with pytest.raises(ReflectError, match="no cap can hold"):
        generate(price=PRICE, cap=90, concurrency=1)
    assert len(chat.charged) == 1


def test_a_run_whose_last_calls_passed_the_cap_says_so(chat):
    load(1)
    chat.decide = lambda body: ("word " * 90_000, "stop")
    with pytest.raises(ReflectError, match=r"passed the cap of \$90.*\nThis run cost"):
        generate(price=PRICE, cap=90)


def test_a_price_or_cap_that_could_be_misread_or_ignored_is_refused(chat):
    log_study(1)
    for flags, words in [
        (["--price", "0,15"], "is not a price"),
        (["--price", "3"], "is not a price"),
        (["--price", "n=3/15"], "doesn't call “n”"),
        (["--price", "m=3/15"], "price for judge too"),
        (["--price", "3/15", "--price", "1/2"], "one price for each"),
        (["--price", "3/15", "--price", "m=1/2 EUR"], "same currency"),
        (["--cap", "1"], "needs a price"),
        (["--price", "3/15", "--cap", ""], "is not an amount"),
        (["--price", "3/15", "--local"], "has no price"),
    ]:
        with pytest.raises(CommandError, match=words):
            run("grounding", "s", "--speaker", "Bo", "--model", "m", "--labeller", "judge", "--yes", *flags)
    assert not chat.charged
