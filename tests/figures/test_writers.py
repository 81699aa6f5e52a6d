"""Writers as a source of error, in made-up studies whose truth is known."""

from dataclasses import replace

import pytest

from benchmarks.detection import conditions as detection
from benchmarks.figures.conditions import SCENARIOS, TREATED, Scenario, labelled, leading_by, measured, trial
from evaluation.figures.estimator import Estimator
from evaluation.figures.intervals import width
from evaluation.figures.records import Figures, Measure
from evaluation.figures.shares import share_figures

pytestmark = pytest.mark.once


def difference_in(found, **changes):
    items = {pk: each._replace(**changes) for pk, each in found.items.items()}
    return Figures(share_figures(Estimator(replace(found, items=items)))).of(Measure.DIFFERENCE)[0]


@pytest.mark.long
def test_without_an_effect_at_most_7_percent_of_500_studies_find_one():
    found = measured(Scenario((4, 4), contexts=120, decay=0.7), 500)
    assert found.found <= 0.07
    assert found.contradictions == 0


def test_those_studies_would_often_find_one_if_only_contexts_were_a_source_of_error():
    rounds = [labelled(Scenario((4, 4), contexts=120, decay=0.7), seed) for seed in range(20)]
    assert sum(difference_in(each, writer=0).p_value < 0.05 for each in rounds) >= 5


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["4 each, one does 80%", "Missing votes", "Scale", "Pairs", "Corrected model"]
)
def test_intervals_hold_a_true_effect(name):
    found = measured(SCENARIOS[name]._replace(contexts=160, lead=0.34), 100)
    assert found.holds >= 0.92
    assert found.own_holds >= 0.88
    assert found.contradictions == 0


@pytest.mark.long
def test_a_study_finds_the_difference_that_its_quote_promises():
    scenario = Scenario((8, 8), contexts=120, spread=(0.33, 0.33))
    points = detection.quoted_points(scenario, seed=0)
    assert 0.65 <= measured(leading_by(scenario, points), 120).found <= 0.97


@pytest.mark.parametrize("name", ["5 writers each", "Scale", "Pairs", "Corrected model"])
def test_one_writer_in_a_condition_gives_a_value_and_no_interval(name):
    own, compared = trial(SCENARIOS[name]._replace(writers=(5, 1)), seed=0)
    assert None not in {own.value, compared.value}
    assert (own.interval, compared.interval, compared.p_value) == (None, None, None)


def test_writers_of_one_reply_each_add_nothing():
    found = labelled(Scenario(), seed=0)
    apart = replace(found, items={pk: each._replace(writer=pk + 1) for pk, each in found.items.items()})
    assert difference_in(apart).interval == pytest.approx(difference_in(found, writer=0).interval)


def test_writers_who_all_pass_still_leave_more_doubt_than_their_replies_alone():
    found = labelled(Scenario((3, 3), level=9), seed=0)
    assert width(difference_in(found).interval) > 2 * width(difference_in(found, writer=0).interval) > 0


def test_the_cuts_of_a_dialogue_are_one_cluster():
    found = labelled(Scenario(cuts=4, spread=(0, 0)), seed=0)
    together, apart = difference_in(found, writer=0), difference_in(found, writer=0, cut_of=None)
    assert (together.value, together.counts, together.subject.group) == (apart.value, apart.counts, TREATED)
    assert width(together.interval) > 1.5 * width(apart.interval)
