"""A small scenario, and plain SQL on its database."""

import contextlib
import sqlite3

import pytest

import sim


@pytest.fixture(scope="session")
def scenario():
    return sim.load("pinned-spread")


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.db"


@pytest.fixture
def sql(db):
    def execute(statement, *parameters):
        with contextlib.closing(sqlite3.connect(db, timeout=30)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    return execute
