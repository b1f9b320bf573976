"""Files to model: manifests, dumps, scenarios and traces."""

from sim.inputs.edits import parse_assignments
from sim.inputs.files.streams import rereadable
from sim.inputs.gathering import Input, shipped_scenarios
from sim.inputs.loading import load, load_with_manifests, manifests_in

__all__ = [
    "Input",
    "load",
    "load_with_manifests",
    "manifests_in",
    "parse_assignments",
    "rereadable",
    "shipped_scenarios",
]
