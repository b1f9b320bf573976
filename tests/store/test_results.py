"""The stored results of experiments."""

import pytest

import sim
from sim.store.database import Database
from sim.store.results import Results


@pytest.fixture
def results(db):
    return Results(Database(db, create=True), "one")


def test_each_experiment_has_its_own_results(db, results):
    results.add({"n": 1})
    results.add({"n": 2})
    assert (results.latest(), Results(Database(db), "other").latest()) == ({"n": 2}, None)


def test_a_key_holds_the_last_result_given(results):
    results.add({"n": 1}, "key")
    results.add({"n": 2}, "key")
    assert (results.get("key"), results.get("other")) == ({"n": 2}, None)


def test_a_result_of_another_version_is_shown_but_not_reused(results, sql):
    results.add({"n": 1}, "key")
    sql("UPDATE results SET version = '0'")
    assert (results.get("key"), results.latest()) == (None, {"n": 1})


def test_a_damaged_result_is_bad_input(results, sql):
    results.add({"n": 1})
    sql("UPDATE results SET document = '{'")
    with pytest.raises(sim.InputError, match="damaged"):
        results.latest()
