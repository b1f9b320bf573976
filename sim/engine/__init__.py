"""The clock, one file per controller, and the verdict."""

from sim.engine.simulation import Outcome, expand, simulate

__all__ = ["Outcome", "expand", "simulate"]
