"""Which files are accepted, and how they are upgraded."""

import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import sim
from sim import shipped
from sim.analysis.audit.verify import verify
from sim.report import write_report
from sim.store import database, migrate, tables
from sim.store.database import Database

NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "9998", "{head}"
def upgrade():
    op.execute("CREATE TABLE added (x)")
    op.execute("{then}")
"""


def test_the_migrations_make_the_tables(db):
    def differences(connection):
        return compare_metadata(MigrationContext.configure(connection), tables.metadata)

    assert Database(db, create=True).read(differences) == []


def test_every_migration_is_listed():
    newest_first = ScriptDirectory.from_config(migrate.configuration()).walk_revisions()
    assert tuple(script.revision for script in newest_first) == tables.REVISIONS[::-1]


@pytest.mark.parametrize("revision", tables.REVISIONS)
def test_a_database_of_each_format_opens_verifies_and_reports(db, revision):
    """Each is made by `karpsim run spot-storm --db tests/store/format-NNNN.db`, and never again once released."""
    shutil.copy(Path(__file__).with_name(f"format-{revision}.db"), db)
    run = sim.open(db).run()
    assert (run.name, run.verdict, verify(run).problems) == ("spot-storm", "converged", [])
    write_report([run], db.with_name("report.html"))


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    def add(then):
        folder = shutil.copytree(shipped.folder("migrations"), tmp_path / "migrations")
        (folder / "versions" / "9998.py").write_text(NEXT_MIGRATION.format(head=tables.REVISIONS[-1], then=then))
        monkeypatch.setattr(shipped, "folder", lambda _: folder)
        monkeypatch.setattr(tables, "REVISIONS", (*tables.REVISIONS, "9998"))

    return add


def test_an_older_database_upgrades_itself(db, sql, scenario, add_migration):
    sim.run(scenario, db)
    add_migration("INSERT INTO added VALUES (7)")
    assert sim.open(db).run().verdict == "stuck"
    assert sql("SELECT version_num, x FROM alembic_version, added") == [("9998", 7)]


def test_an_upgrade_that_fails_changes_nothing(db, scenario, add_migration):
    sim.run(scenario, db)
    before = db.read_bytes()
    add_migration("INSERT INTO missing VALUES (7)")
    with pytest.raises(sim.InputError, match="no such table"):
        sim.open(db)
    assert db.read_bytes() == before


@pytest.fixture
def refused_untouched(db, scenario):
    def check(cause):
        before = db.read_bytes()
        for attempt in (lambda: sim.open(db), lambda: sim.run(scenario, db)):
            with pytest.raises(sim.InputError, match=cause):
                attempt()
            assert (db.read_bytes(), list(db.parent.iterdir())) == (before, [db])

    return check


def test_a_newer_database_is_refused(db, sql, scenario, refused_untouched):
    sim.run(scenario, db)
    sql("UPDATE alembic_version SET version_num = '9999'")
    refused_untouched("newer karpsim")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_another_programs_database_is_refused(sql, refused_untouched, journal):
    sql(f"PRAGMA journal_mode = {journal}")
    sql("CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
    refused_untouched("not a karpsim database")


@pytest.mark.parametrize("text", ["kind: NodePool\n" * 100, "x\n", "\n"])
def test_a_text_file_is_refused(db, refused_untouched, text):
    db.write_text(text)
    refused_untouched("not a karpsim database")


def test_a_database_that_is_cut_short_is_refused(db, scenario, refused_untouched):
    sim.run(scenario, db)
    db.write_bytes(db.read_bytes()[:10_000])
    refused_untouched("malformed")


def test_an_empty_file_has_no_runs_and_can_take_one(db, scenario):
    db.touch()
    assert (list(sim.open(db)), db.read_bytes()) == ([], b"")
    assert sim.run(scenario, db).id == 1


def test_reading_creates_nothing(db):
    with pytest.raises(sim.InputError, match="no such database"):
        sim.open(db)
    assert not db.exists()


def test_a_name_may_hold_what_a_uri_cannot(tmp_path, scenario):
    path = tmp_path / "100% a?b#c é.db"
    sim.run(scenario, path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_lock_that_is_never_released_is_reported(db, scenario, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(sim.InputError, match="locked"):
        Database(db, create=True).write(lambda _: sim.run(scenario, db))
