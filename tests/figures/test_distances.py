"""Agreement on sets, rankings and numbers, and what votes on them decide."""

from itertools import permutations
from random import Random

import numpy as np
import pytest

from evaluation.figures import distances
from evaluation.figures.distances import alpha_of, masi
from evaluation.models import Asked
from evaluation.ratings.answers import majority_of

pytestmark = pytest.mark.once
SEVERAL, RANKING = (Asked("k", "", kind, list("abcd")) for kind in ("several", "ranking"))
SCALE = Asked("k", "", "scale", [str(each) for each in range(101)])


def by_definition(items, distance):
    observed = sum(distance(*pair) / (len(own) - 1) for own in items for pair in permutations(own, 2))
    votes = [vote for own in items for vote in own]
    return 1 - (len(votes) - 1) * observed / sum(distance(*pair) for pair in permutations(votes, 2))


def test_interval_alpha_is_that_of_krippendorffs_example():
    # "Computing Krippendorff's Alpha-Reliability" (2011): four observers, with missing values.
    items = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11"]
    assert alpha_of(SCALE, list(map(list, items)), range(11), 0).value == pytest.approx(0.849, abs=5e-4)


def test_masi_is_jaccards_share_weighted_by_how_the_sets_nest():
    # The same, a subset, an overlap, disjoint, both empty, and one empty.
    shared, one, other = np.array([[2, 2, 2], [2, 2, 4], [1, 2, 2], [0, 1, 2], [0, 0, 0], [0, 0, 2]]).T
    assert masi(shared, one, other) == pytest.approx([0, 2 / 3, 8 / 9, 1, 0, 1])


def test_alpha_of_sets_and_of_rankings_is_as_defined(monkeypatch):
    monkeypatch.setattr(distances, "DISTANCES_AT_ONCE", 40)
    chance = Random(0)

    def of_sets(one, other):
        one, other = set(SEVERAL.parts(one)), set(SEVERAL.parts(other))
        nesting = 2 / 3 if one < other or other < one else 1 / 3
        return 0 if one == other else 1 - nesting * len(one & other) / len(one | other)

    def of_rankings(one, other):
        return sum(
            (RANKING.parts(one).index(each) - RANKING.parts(other).index(each)) ** 2 for each in "abcd"
        )

    for asked, distance, sizes in [(SEVERAL, of_sets, range(4)), (RANKING, of_rankings, [4])]:
        items = [
            [asked.joined(chance.sample("abcd", chance.choice(sizes))) for _ in range(chance.randint(2, 4))]
            for _ in range(15)
        ]
        found = alpha_of(asked, items, [n // 2 for n in range(15)], 0)
        assert found.value == pytest.approx(by_definition(items, distance))
        assert found.interval[0] < found.value < found.interval[1]


def test_perfect_agreement_on_a_few_items_is_not_certain_and_one_answer_has_no_alpha():
    found = alpha_of(SEVERAL, [["a", "a"], ["b", "b"], ["none", "none"], ["a | b"] * 2], range(4), 0)
    assert (found.value, found.interval[0] < 0.8) == (1, True)
    assert alpha_of(SEVERAL, [["a", "a"]] * 3, range(3), 0).value is None


@pytest.mark.parametrize(
    ("asked", "votes", "wanted", "label"),
    [
        (SEVERAL, ["a | b", "a | c", "b"], 3, "a | b"),
        (SEVERAL, ["a", "b", "c"], 3, "none"),
        (SEVERAL, ["a", "a | b"], 3, None),
        (SEVERAL, ["a", "a | b"], 2, None),
        (SEVERAL, ["a", "a"], 3, "a"),
        (RANKING, ["a > b > c > d", "b > a > c > d", "a > b > d > c"], 3, "a > b > c > d"),
        (RANKING, ["a > b > c > d", "b > a > c > d"], 2, None),
        (SCALE, ["0", "0", "40", "90", "100"], 5, "40"),
    ],
)
def test_what_votes_decide(asked, votes, wanted, label):
    assert majority_of(votes, wanted, asked) == label
