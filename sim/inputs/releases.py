"""Karpenter's version, and the settings that follow from it."""

import re
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.model.releases import GATES, NEWEST, Release, is_newer_than_modelled, settings_of_release
from sim.model.scenario import KarpenterSettings, Unsupported

VERSION = re.compile(r"v?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3})(?![0-9]))?(?:[.+-].*)?")

_OPTIONS = {
    # the field of KarpenterSettings: its path under `karpenter`, the first release with it, and the value before
    "node_repair": ("featureGates.NodeRepair", GATES["NodeRepair"], False),
    "reserved_capacity": ("featureGates.ReservedCapacity", GATES["ReservedCapacity"], False),
    "preference_policy": ("preferencePolicy", "1.4", "Respect"),
    "min_values_policy": ("minValuesPolicy", "1.6", "Strict"),
    "node_overlay": ("featureGates.NodeOverlay", GATES["NodeOverlay"], False),
    "static_capacity": ("featureGates.StaticCapacity", GATES["StaticCapacity"], False),
    "capacity_buffer": ("featureGates.CapacityBuffer", GATES["CapacityBuffer"], False),
}


def read_version(field: Field) -> str:
    """major.minor, with the patch if one is given."""
    if isinstance(field.value, float) and field.value == 1.1 and not field.from_command_line:
        raise field.error('put it in quotes, as YAML reads both "1.1" and "1.10" as 1.1')
    match = VERSION.fullmatch("1.0" if field.value == 1 else str(field.value))
    if not match:
        raise field.error('must be a version of Karpenter, such as "1.14" or "1.8.2"')
    return ".".join(str(int(number)) for number in match.groups() if number)


class GivenSettings:
    """Karpenter's settings as the input gives them. They stay the same across an upgrade, and the rest follow it."""

    def __init__(self, options: dict[str, Any], behavior: dict[str, Any], notes: Diagnostics) -> None:
        self._options = options
        self._behavior = behavior
        self._notes = notes
        self.unsupported: dict[Unsupported, None] = {}
        self.at_start = self.under(options.get("version", NEWEST))

    def under(self, version: str) -> KarpenterSettings:
        """Karpenter ignores a feature gate or an environment variable that it does not know."""
        release, options = Release.of(version), dict(self._options)
        if is_newer_than_modelled(version):
            self._notes.unmodelled.add(f"what Karpenter {version} changed since {NEWEST}, the newest release modelled")
        if not release.has("1.0"):
            self._notes.unmodelled.add(f"how Karpenter {version} differs from 1.0, the oldest release modelled")
        for name, (path, since, before) in _OPTIONS.items():
            if not release.has(since) and options.pop(name, before) != before:
                section, _, short = path.rpartition(".")
                what = f"the feature gate {short}" if section else f"the setting {short}"
                self.unsupported[Unsupported("scenario", f"karpenter.{path}", what, version, since)] = None
        return settings_of_release(version, options, self._behavior)
