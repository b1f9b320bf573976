"""What differs between Karpenter's releases."""

import re
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.model.scenario import KarpenterSettings

VERSION = re.compile(r"v?([0-9]{1,3})\.([0-9]{1,3})(?:[.+-].*)?")

_EARLIER_DEFAULTS: tuple[tuple[tuple[int, int], str, Any], ...] = (
    # the release that changed it, the setting, and its value before
    ((1, 1), "domain_lookup", "scan"),
    ((1, 3), "interruption_lookup", "list"),
    ((1, 6), "reserved_capacity", False),
)
_CHANGES = {
    (1, 0): "the v1 API, in which drift is always on and expiry ignores budgets",
    (1, 1): "a missing instance type drifts a node, and drains wait for each tier of pods",
    (1, 2): "retries no longer extend a batch, and DaemonSet overhead tries every affinity term",
    (1, 3): "spreads honour matchLabelKeys and node inclusion policies",
    (1, 4): "preferences relax in one visit, unevictable pods get no capacity, and consolidation alternates pools",
    (1, 5): "emptiness runs before drift",
    (1, 6): "disruption commands and evictions run in parallel",
    (1, 7): "a claim lists 600 instance types rather than 60, and launches time out after 5 minutes",
    (1, 8): "pod-level resources count",
    (1, 9): "volumes no longer narrow a spread's minimum",
    (1, 10): "a drain takes at least 5 seconds",
    (1, 11): "limits.nodes applies to every pool",
    (1, 12): "do-not-disrupt may be a duration",
    (1, 13): "every volume affinity term is tried",
    (1, 14): "consolidation orders nodes by price for disruption, and DaemonSet overhead is per instance type",
}


def read_version(field: Field) -> str:
    """major.minor"""
    if isinstance(field.value, float) and field.value == 1.1 and not field.from_command_line:
        raise field.error('put it in quotes, as YAML reads both "1.1" and "1.10" as 1.1')
    match = VERSION.fullmatch("1.0" if field.value == 1 else str(field.value))
    if not match:
        raise field.error('must be a version of Karpenter, such as "1.14"')
    return f"{int(match[1])}.{int(match[2])}"


def karpenter_settings(given: dict[str, Any], notes: Diagnostics) -> KarpenterSettings:
    """With the defaults of the given version, and a note of what is simulated otherwise than that version did it."""
    newest = KarpenterSettings().version
    version = given.get("version", newest)
    if _release(version) > _release(newest):
        notes.unmodelled.add(f"what Karpenter {version} changed since {newest}, the newest release modelled")
    for release, change in _CHANGES.items():
        if release > _release(version):
            notes.unmodelled.add(f"Karpenter {version} is run with this change of {release[0]}.{release[1]}: {change}")
    defaults = {name: value for release, name, value in _EARLIER_DEFAULTS if _release(version) < release}
    return KarpenterSettings(**defaults | given)


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
