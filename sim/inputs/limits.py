"""Bounds on what is read and simulated, so that a hostile or mistaken input is refused quickly."""

import os
from dataclasses import dataclass

from sim.model.errors import InputError


@dataclass(frozen=True)
class Limit:
    """An upper bound, which the environment variable `variable` can change."""

    variable: str
    default: int
    unit: str

    @property
    def most(self) -> int:
        text = os.environ.get(self.variable, str(self.default))
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise InputError(f"the environment variable {self.variable} must be a whole number")
        return int(text)

    @property
    def exceeded(self) -> str:
        return f"over the limit of {self.most:,} {self.unit}; set {self.variable} to raise it"


FILE_MIB = Limit("KARPSIM_MAX_FILE_MIB", 256, "MiB in a file or in all manifests, after unzipping")
VALUES = Limit("KARPSIM_MAX_VALUES", 6_000_000, "values in a YAML or JSON file or in all manifests")
"""A value takes up to 200 bytes once it is parsed, so input within these two limits fits in 2 GB."""
ZIP_RATIO = Limit("KARPSIM_MAX_ZIP_RATIO", 200, "bytes unzipped from each zipped byte")
"""Real logs unzip to a few dozen times their size."""
NESTING = Limit("KARPSIM_MAX_NESTING", 100, "levels of nesting")
ALIASED = Limit("KARPSIM_MAX_ALIASED", 10_000_000, "characters copied by YAML aliases")
INCLUDES = Limit("KARPSIM_MAX_INCLUDES", 1000, "includes")
REPLICAS = Limit("KARPSIM_MAX_REPLICAS", 500_000, "replicas")
ACTIONS = Limit("KARPSIM_MAX_ACTIONS", 100_000, "timeline actions, repeats included")
PODS = Limit("KARPSIM_MAX_PODS", 500_000, "live pods")
EVENTS = Limit("KARPSIM_MAX_EVENTS", 50_000_000, "events")

TOO_DEEP = "over the limit of about 1,000 levels of nesting, which is Python's own and cannot be raised"
