"""Files to model: manifests, dumps, scenarios and traces."""

from sim.inputs.edits import parse_assignments
from sim.inputs.gathering import Input, shipped_scenarios
from sim.inputs.loading import load

__all__ = ["Input", "load", "parse_assignments", "shipped_scenarios"]
