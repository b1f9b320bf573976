from hypothesis import given
from hypothesis import strategies as st

from sim.report.series import Steps


def steps_of(*changes):
    steps = Steps()
    for at_ms, value in changes:
        steps.set(at_ms, value)
    return steps


def test_only_the_last_value_of_an_instant_counts():
    steps = steps_of((5, 9), (5, 1), (7, 1), (9, 2))
    assert (steps.times_ms, steps.values, steps.peak) == ([0, 5, 9], [0, 1, 2], 2)


def test_a_value_holds_until_the_next():
    steps = steps_of((10, 3), (20, 1))
    assert [steps.at(at_ms) for at_ms in (0, 9, 10, 19, 20, 99)] == [0, 0, 3, 3, 1, 1]
    assert steps.area(25) == 3 * 10 + 1 * 5
    assert steps.between(15, 30) == Steps([15, 20], [3, 1])


def test_a_peak_of_one_millisecond_survives_thinning():
    steps = steps_of(*((at_ms, 500 if at_ms == 54_321 else at_ms % 2) for at_ms in range(100_000)))
    thin = steps.thinned(100)
    assert len(thin.values) <= 301
    assert (thin.at(54_321), thin.peak) == (500, 500)


@given(st.dictionaries(st.integers(0, 10_000), st.integers(0, 50), max_size=80), st.integers(1, 6))
def test_thinning_invents_nothing_and_keeps_the_ends_and_extremes(changes, slices):
    steps = steps_of(*sorted(changes.items()))
    thin = steps.thinned(slices)
    assert all(steps.at(at_ms) == value for at_ms, value in zip(thin.times_ms, thin.values, strict=True))
    assert (thin.at(0), thin.last, thin.peak) == (steps.at(0), steps.last, steps.peak)
    assert min(thin.values) == min(steps.values)
