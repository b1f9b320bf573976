"""Where runs are kept. This file imports nothing, so that a run in memory does not pay for SQLAlchemy."""
