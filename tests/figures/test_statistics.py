"""The estimators against other libraries, published examples and a known truth."""

import numpy as np
import pytest

from benchmarks.figures.trials import RATIOS, SCENARIOS, measured
from collection.lib.watching import Watcher
from evaluation.figures import coefficients
from evaluation.figures.auroc import auroc
from evaluation.figures.correction import corrected_mean
from evaluation.figures.intervals import SHARE, Observed, difference, mean_of, ratio, width
from evaluation.labelling.classifier import out_of_fold

pytestmark = pytest.mark.once


def observed(values, size=None):
    values = np.array(values, dtype=float)
    return Observed(values, np.ones(len(values)), np.arange(len(values)), size or len(values))


def test_agreement_equals_that_of_other_libraries():
    import krippendorff
    from sklearn.metrics import cohen_kappa_score, f1_score
    from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

    chance, options = np.random.default_rng(1), list("12345")
    votes = np.clip(chance.integers(1, 5, (60, 1)) + chance.integers(-1, 2, (60, 4)), 1, 4)
    counts = chance.integers(2, 5, 60)

    def ours(statistic, counts, *, by_vote):
        items = [list(map(str, own[:count])) for own, count in zip(votes, counts, strict=True)]
        tables = coefficients.tables_of_votes(items, range(60), options, by_vote=by_vote)
        return coefficients.coefficient(statistic, tables, 1).value

    assert ours(coefficients.kappa, [4] * 60, by_vote=False) == pytest.approx(
        fleiss_kappa(aggregate_raters(votes)[0])
    )
    ragged = np.where(np.arange(4) < counts[:, None], votes, np.nan).T
    for level, statistic in {
        "nominal": coefficients.nominal_alpha,
        "ordinal": coefficients.ordinal_alpha,
    }.items():
        assert ours(statistic, counts, by_vote=True) == pytest.approx(
            krippendorff.alpha(ragged, level_of_measurement=level)
        )
    one, other = votes[:, :2].T.tolist()
    tables, _ = coefficients.tables_of_pairs(list(zip(one, other, strict=True)), range(60), range(1, 6))
    assert [
        coefficients.coefficient(each, tables, 1).value
        for each in (coefficients.kappa, coefficients.macro_f1)
    ] == pytest.approx([cohen_kappa_score(one, other), f1_score(one, other, average="macro")])


def test_auroc_equals_scikit_learns_with_tied_scores():
    from sklearn.metrics import roc_auc_score

    chance = np.random.default_rng(1)
    truth = chance.random((80, 2)) < 0.3
    scores = (truth + chance.normal(size=(80, 2))).round()
    assert auroc(truth, scores, np.arange(80) // 2).value == pytest.approx(roc_auc_score(truth, scores))


def test_a_difference_of_independent_shares_has_newcombes_interval():
    from statsmodels.stats.proportion import confint_proportions_2indep

    one = observed([1] * 56 + [0] * 14, 150)
    other = observed([1] * 48 + [0] * 32, 150)._replace(dialogues=np.arange(70, 150))
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert difference(mean_of(one), mean_of(other)).interval == pytest.approx(expected)


def test_an_act_that_one_side_never_did_claims_no_certainty():
    often, never = mean_of(observed([1, 0] * 20)), mean_of(observed([0] * 40))
    assert (ratio(never, often).value, ratio(often, never).value) == (0, None)
    assert ratio(never, often).interval == pytest.approx((0, 0.18), abs=0.02)
    assert difference(never, never).interval == pytest.approx((-0.088, 0.088), abs=0.001)


@pytest.mark.parametrize("false_alarms", [0.01, 0.3], ids=["a good model", "a poor one"])
def test_correcting_a_rare_label_covers_and_is_never_worse_than_people_alone(false_alarms):
    chance, covered = np.random.default_rng(1), []
    for _ in range(600):
        truth = chance.random(2000) < 0.03
        model = chance.random(2000) < np.where(truth, 0.7, false_alarms)
        people = observed(truth[:150], 2000)
        found = corrected_mean(people, 1.0 * model[:150], observed(model), SHARE)
        assert width(found.interval) <= width(mean_of(people).interval)
        covered.append(found.interval[0] <= 0.03 <= found.interval[1])
    assert np.mean(covered) >= 0.93


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_estimator_is_unbiased_and_its_intervals_cover(scenario):
    """The benchmark's quick form. Each limit allows for the chance error of so few trials."""
    cells = measured(SCENARIOS[scenario], trials=40)
    assert len(cells) >= 15
    assert {
        name: each
        for name, each in cells.items()
        if abs(each.bias) > 1 + 3.5 * each.error * (1.3 if name in RATIOS else 1)
    } == {}
    assert {name: each for name, each in cells.items() if each.coverage < 0.8} == {}
    assert np.mean([each.coverage for each in cells.values()]) >= 0.92


def test_the_corrected_interval_covers_where_a_model_errs_on_whole_dialogues():
    chance, dialogues, covered = np.random.default_rng(1), np.repeat(np.arange(300), 10), []
    for _ in range(300):
        truth = chance.random(3000) < 0.3
        model = Observed(
            1.0 * (truth | (chance.random(300) < 0.07)[dialogues]), np.ones(3000), dialogues, 300
        )
        people = Observed(1.0 * truth[:300], np.ones(300), dialogues[:300], 300)
        low, high = corrected_mean(people, model.values[:300], model, SHARE).interval
        covered.append(low <= 0.3 <= high)
    assert np.mean(covered) >= 0.93


def test_intervals_cover_a_scale_piled_at_its_top_and_an_act_of_few_dialogues():
    chance, scale, act = np.random.default_rng(1), [], []
    for _ in range(600):
        low, high = mean_of(
            observed(chance.choice(5, 30, p=[0.03, 0.02, 0.03, 0.07, 0.85]) + 1), (1, 5)
        ).interval
        scale.append(low <= 4.69 <= high)
        hits = chance.random((30, 20)) < np.where(chance.random((30, 1)) < 0.07, 0.9, 0.03)
        low, high = mean_of(Observed(1.0 * hits.ravel(), np.ones(600), np.arange(600) // 20, 30)).interval
        act.append(low <= 0.07 * 0.9 + 0.93 * 0.03 <= high)
    assert min(np.mean(scale), np.mean(act)) >= 0.93


def test_a_perfect_model_on_items_that_are_all_checked_gives_peoples_figure():
    people = Observed(np.array([1.0, 0] * 4), np.ones(8), np.arange(8) // 2, 4)
    assert corrected_mean(people, people.values, people, SHARE).interval == mean_of(people).interval


@pytest.mark.long
def test_a_cross_validated_auroc_of_noise_covers_one_half():
    chance, dialogues, covered = np.random.default_rng(1), np.arange(150) // 3, []
    for _ in range(200):
        labels = chance.choice(["a", "b"], 150)
        scores = out_of_fold(
            chance.normal(size=(150, 40)) / 8, labels, "ab", dialogues, Watcher(), penalty=20
        )
        low, high = auroc(np.equal.outer(labels, ["a", "b"]), scores, dialogues, in_folds=True).interval
        covered.append(low <= 0.5 <= high)
    assert np.mean(covered) >= 0.93
