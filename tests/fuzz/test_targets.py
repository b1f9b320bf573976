"""The fuzz targets, briefly and with a fixed seed, and on every input that has ever crashed one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.damage import damaged
from tests.fuzz.targets import HERE, TARGETS

each_target = pytest.mark.parametrize("name", TARGETS)


def assert_read_or_explained(name, data):
    error = TARGETS[name].refusal(data)
    assert error is None or error.cause


@each_target
def test_the_samples_are_good(name):
    target = TARGETS[name]
    assert target.samples and not any(map(target.refusal, target.samples))


@each_target
@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(random=st.randoms(use_true_random=True), times=st.integers(1, 3))
def test_damage_is_read_or_refused(name, random, times):
    data = random.choice(TARGETS[name].samples)
    for _ in range(times):
        data = damaged(data, random)
    assert_read_or_explained(name, data)


@pytest.mark.parametrize("path", sorted(HERE.glob("crashes/*")), ids=lambda path: path.name)
def test_a_past_crash_is_read_or_refused(path):
    """A file is named TARGET.WHAT."""
    assert_read_or_explained(path.name.partition(".")[0], path.read_bytes())
