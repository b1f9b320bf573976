"""Storing a run, and reading it back."""

import contextlib
import sqlite3
import time

import pytest

import sim
from sim.model.values import encode
from sim.state.log import Record
from sim.store import reader, writer
from sim.store.database import Database
from sim.store.results import Results
from sim.store.runs import Selection
from sim.store.writer import recording


def record(seq):
    return Record(seq, seq, "PodReady", f"pod/default/p{seq}", None, "{}")


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_stored_run_equals_one_in_memory(db, scenario):
    stored, kept = sim.run(scenario, db), sim.run(scenario)
    assert list(stored.records()) == list(kept.records())
    assert stored.to_dict() == kept.to_dict() | {"run": 1}
    assert (encode(stored.scenario), stored.machines) == (encode(scenario), kept.machines)


def test_a_finished_database_is_one_plain_file(db, sql, scenario):
    sim.run(scenario, db)
    assert (list(db.parent.iterdir()), sql("PRAGMA journal_mode")) == ([db], [("delete",)])


def test_inputs_are_stored_once(db, sql, scenario):
    for _ in range(3):
        sim.run(scenario, db)
    assert sql("SELECT count(*) FROM inputs") == [(2,)]


def test_events_are_committed_while_no_more_come(db, sql, scenario):
    with recording(db, scenario, None) as run:
        run.add(record(1))
        eventually(lambda: sql("SELECT seq FROM events") == [(1,)])
        assert sim.open(db).run().status == "unfinished"


def test_many_events_cross_statements_and_pages(db, scenario, monkeypatch):
    monkeypatch.setattr(writer, "_MOST_WAITING", 7000)
    monkeypatch.setattr(reader, "_PAGE", 1000)
    records = list(map(record, range(1, 15_001)))
    with recording(db, scenario, None) as run:
        for one in records:
            run.add(one)
        stored = run.finish({"digest": ""})
    assert list(stored.records(Selection())) == records
    assert list(stored.records(Selection(subjects=frozenset(r.subject for r in records[::9])))) == records[::9]


def test_the_writers_failure_stops_the_run(db, sql, scenario):
    with pytest.raises(sim.InputError, match="run 1 is kept, unfinished"), recording(db, scenario, None) as run:
        eventually(lambda: run.add(record(1)))  # the same number twice
    assert sql("SELECT status FROM runs") == [("unfinished",)]


def test_a_reader_in_a_transaction_does_not_hold_up_the_writer(db, scenario):
    with contextlib.closing(sqlite3.connect(db)) as other, recording(db, scenario, None) as run:
        other.execute("BEGIN").execute("SELECT * FROM runs").fetchall()
        run.add(record(1))
        assert run.finish({"digest": ""}).info.status == "finished"


def test_input_that_turns_out_bad_leaves_nothing(db, sql, scenario):
    def fail(*_):
        raise sim.InputError("too many pods")

    with pytest.raises(sim.InputError):
        sim.run(scenario, db, progress=fail)
    assert list(db.parent.iterdir()) == []
    sim.run(scenario, db)
    before = [sql(f"SELECT * FROM {table}") for table in ("runs", "events", "inputs")]
    with pytest.raises(sim.InputError):
        sim.run(sim.load("stuck-drift"), db, progress=fail)
    assert [sql(f"SELECT * FROM {table}") for table in ("runs", "events", "inputs")] == before


@pytest.mark.parametrize("table", ["runs", "results"])
def test_bad_input_leaves_a_new_file_that_another_process_has_used(db, sql, scenario, table):
    with pytest.raises(sim.InputError, match="too many pods"), recording(db, scenario, None):
        if table == "runs":
            sim.run(scenario, db)
        else:
            Results(Database(db), "sweep").add({})
        raise sim.InputError("too many pods")
    assert sql(f"SELECT count(*) FROM {table}") == [(1,)]


def test_a_run_is_found_by_id_or_name(db, scenario):
    for one in (scenario, scenario, sim.load("stuck-drift")):
        sim.run(one, db)
    runs = sim.open(db)
    assert [runs.run(wanted).id for wanted in (None, 1, "1", "pinned-spread")] == [3, 1, 1, 2]
    for unknown in (4, "other", "9" * 30):
        with pytest.raises(sim.InputError, match="has no run"):
            runs.run(unknown)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("UPDATE runs SET payload_version = 99", "newer karpsim"), ("UPDATE inputs SET data = x'00'", "damaged")],
)
def test_a_run_that_cannot_be_read_is_refused(db, sql, scenario, damage, cause):
    sim.run(scenario, db)
    sql(damage)
    with pytest.raises(sim.InputError, match=cause):
        sim.open(db).run().state_at(0)
