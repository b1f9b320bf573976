"""The test that tells cause from luck, as `check` and `mend` apply it: again and again, while seeds are added."""

from random import Random

import pytest

from sim.experiments.paired import MOST_SEEDS, conclusion_of, next_count


def concluded(draw, most=MOST_SEEDS):
    rises = [draw()]
    while (conclusion := conclusion_of(rises, most)) == "open":
        rises += [draw() for _ in range(len(rises), next_count(len(rises), most))]
    return conclusion, len(rises)


def test_luck_alone_seldom_passes_and_takes_few_seeds():
    random = Random(1)
    results = [concluded(lambda: random.gauss(0, 1)) for _ in range(200)]
    assert sum(conclusion == "real" for conclusion, _ in results) <= 3
    assert sum(seeds for _, seeds in results) / len(results) < 6


def test_harm_that_comes_under_most_seeds_is_found():
    random = Random(1)
    assert sum(concluded(lambda: float(random.random() < 0.8))[0] == "real" for _ in range(40)) >= 36


@pytest.mark.parametrize(
    ("rise", "most", "wanted"), [(1, 20, ("real", 8)), (0, 20, ("luck", 3)), (1, 7, ("too-few-seeds", 7))]
)
def test_no_more_seeds_are_taken_than_the_answer_needs(rise, most, wanted):
    assert concluded(lambda: rise, most) == wanted
