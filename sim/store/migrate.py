"""Runs the migrations. Import it only when one must run, since Alembic is slow to load."""

import threading

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection

from sim import shipped
from sim.store.tables import APPLICATION_ID

_one_at_a_time = threading.Lock()  # Alembic keeps its context in module globals


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(shipped.folder("migrations")).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """All or nothing: every step happens inside the caller's transaction."""
    config = configuration()
    config.attributes["connection"] = connection
    with _one_at_a_time:
        command.upgrade(config, "head")
    connection.exec_driver_sql(f"PRAGMA application_id = {APPLICATION_ID}")
