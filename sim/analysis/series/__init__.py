"""A stored run as quantities over time, from one pass over its events."""

from sim.analysis.series.constraints import ConstraintSeries
from sim.analysis.series.nodes import Lifetime
from sim.analysis.series.run import RunSeries, series_of
from sim.analysis.series.steps import Steps

__all__ = ["ConstraintSeries", "Lifetime", "RunSeries", "Steps", "series_of"]
