"""A stored run as quantities over time, from one pass over its events."""

from sim.report.series.constraints import ConstraintSeries
from sim.report.series.nodes import Lifetime
from sim.report.series.run import RunSeries, series_of
from sim.report.series.steps import Steps

__all__ = ["ConstraintSeries", "Lifetime", "RunSeries", "Steps", "series_of"]
