import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportions_ztest

from benchmarks.figures.significance import SCENARIOS, measured
from evaluation.figures.intervals import Observed, difference, mean_of, ratio
from evaluation.figures.significance import holm, p_of_equal_means, p_of_even_chances, p_text


def share(values):
    return mean_of(
        Observed(np.array(values, float), np.ones(len(values)), np.arange(len(values)), len(values))
    )


def test_holm_is_the_textbooks_and_counts_only_tests():
    p_values = np.random.default_rng(0).random(12) ** 3
    corrected = holm([None, *p_values, None])
    assert corrected[1:-1] == pytest.approx(multipletests(p_values, method="holm")[1])
    assert corrected[0] is corrected[-1] is None


def test_a_win_rates_p_is_the_score_tests():
    expected = proportions_ztest(1060, 2000, 0.5, prop_var=0.5)[1]
    assert p_of_even_chances(share([1] * 1060 + [0] * 940)) == pytest.approx(expected, rel=0.03)


def test_ties_do_not_hide_a_lead():
    # The sign test, which sets ties aside, gives 0.008.
    assert 0.004 < p_of_even_chances(share([1] * 30 + [0] * 12 + [0.5] * 158)) < 0.01
    assert p_of_even_chances(share([1] * 4 + [0.5] * 196)) > 0.05
    low, high = share([0.5] * 10).interval
    assert (low < 0.38, high > 0.62) == (True, True)


@pytest.mark.parametrize(("wins", "ties"), [(0.35, 0.3), (0.2, 0.6), (0.35, 0.6), (0.09, 0.9)])
def test_a_win_rates_interval_holds_the_truth_as_often_as_it_says(wins, ties):
    rounds = np.random.default_rng(0).choice([1, 0.5, 0], (1_000, 200), p=[wins, ties, 1 - wins - ties])
    covered = [low <= wins + ties / 2 <= high for low, high in (share(each).interval for each in rounds)]
    assert 0.935 <= np.mean(covered) <= 0.975


def test_a_p_value_is_small_exactly_where_the_interval_leaves_out_no_difference():
    chance, verdicts = np.random.default_rng(0), []
    for size in chance.integers(1, 60, 300):
        shared = chance.random(size)
        one, other = (share(shared + chance.normal(0, 0.2, size) < chance.random()) for _ in range(2))
        (low, high), p = difference(one, other).interval, p_of_equal_means(one, other)
        verdicts.append(p < 0.05)
        assert verdicts[-1] == (not low <= 0 <= high)
        assert p == pytest.approx(p_of_equal_means(other, one))
        if interval := ratio(one, other).interval:
            assert verdicts[-1] == (not interval[0] <= 1 <= interval[1])
    assert 50 < sum(verdicts) < 250


def test_rounding_keeps_a_p_value_on_its_side():
    assert [p_text(each) for each in (0.0004, 0.04996, 0.05, 1)] == ["<0.001", "0.049", "0.050", "1.000"]


@pytest.mark.long
@pytest.mark.once
@pytest.mark.parametrize("name", ["Missing votes", "15 dialogues", "Corrected model"])
def test_equal_systems_are_seldom_called_different(name):
    rates = measured(SCENARIOS[name], 300)
    # Two standard errors of 300 trials are 2.5 points.
    assert max(rates.one_test, rates.any_after_holm, rates.win_rate) <= 0.075 < rates.any_uncorrected
    assert not rates.contradictions


@pytest.mark.long
@pytest.mark.once
def test_a_real_lead_is_found():
    assert measured(SCENARIOS["A lead of 15 points"], 40).any_after_holm > 0.6
