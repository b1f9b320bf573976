"""`verify` notices a stored run that has been changed."""

import contextlib
import shutil
import sqlite3

import pytest

import sim
from sim.analysis.audit.verify import verify


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    db = tmp_path_factory.mktemp("verify") / "runs.db"
    sim.run(sim.load("stuck-drift"), db)
    return db


@pytest.fixture
def changed(original, tmp_path):
    def change(script):
        db = shutil.copy(original, tmp_path)
        with contextlib.closing(sqlite3.connect(db)) as connection:
            connection.executescript(script)
        return sim.open(db).run()

    return change


def test_a_sound_run_passes(original):
    run = sim.open(original).run()
    expected = {key: run.summary[key] for key in ("run", "status", "events", "digest")}
    assert verify(run, rerun=True).to_dict() == {**expected, "ok": True, "problems": [], "modelChanged": False}


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("DELETE FROM events WHERE seq = (SELECT max(seq) FROM events)", "digest"),
        ("DELETE FROM events WHERE kind = 'PodUnschedulable'", "it follows event"),
        ("DELETE FROM events WHERE kind = 'NodeClaimCreated'", "does not follow from those before it"),
        ("UPDATE events SET payload = '{' WHERE seq = 1", "event 1 (ObjectApplied) cannot be read"),
        ("UPDATE events SET kind = 'Other' WHERE seq = 1", "event 1 (Other) cannot be read"),
        ("UPDATE runs SET digest = 'other'", "digest"),
        ("UPDATE runs SET summary = json_set(summary, '$.pods.running', 9)", "pods.running = 9, but the events give 4"),
    ],
)
def test_a_change_is_noticed(changed, script, problem):
    assert problem in " ".join(verify(changed(script)).problems)


def test_a_rerun_names_the_first_event_that_differs(changed):
    unfinished = "UPDATE runs SET status = 'unfinished', summary = NULL; DELETE FROM events WHERE seq > 20;"
    assert verify(changed(unfinished), rerun=True).ok
    run = changed(f"{unfinished} UPDATE events SET at_ms = at_ms + 1 WHERE seq = 20")
    assert verify(run).ok
    assert verify(run, rerun=True).problems[0].startswith("simulating again gives event 20 ")
