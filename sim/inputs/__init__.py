"""Files to model: manifests, dumps, scenarios and traces."""

from sim.inputs.edits import parse_assignments
from sim.inputs.files.streams import rereadable
from sim.inputs.gathering import Input, shipped_scenarios
from sim.inputs.loading import keys_in, load, load_with_manifests

__all__ = ["Input", "keys_in", "load", "load_with_manifests", "parse_assignments", "rereadable", "shipped_scenarios"]
