"""Karpenter's version, and the settings that follow from it."""

import re
from typing import Any

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field
from sim.model.releases import NEWEST, Release, is_newer_than_modelled, settings_of_release
from sim.model.scenario import KarpenterSettings

VERSION = re.compile(r"v?([0-9]{1,3})\.([0-9]{1,3})(?:\.([0-9]{1,3})(?![0-9]))?(?:[.+-].*)?")


def read_version(field: Field) -> str:
    """major.minor, with the patch if one is given."""
    if isinstance(field.value, float) and field.value == 1.1 and not field.from_command_line:
        raise field.error('put it in quotes, as YAML reads both "1.1" and "1.10" as 1.1')
    match = VERSION.fullmatch("1.0" if field.value == 1 else str(field.value))
    if not match:
        raise field.error('must be a version of Karpenter, such as "1.14" or "1.8.2"')
    return ".".join(str(int(number)) for number in match.groups() if number)


def karpenter_settings(options: dict[str, Any], behavior: dict[str, Any], notes: Diagnostics) -> KarpenterSettings:
    """The settings that are given, and the release's own for the rest."""
    version = options.get("version", NEWEST)
    if is_newer_than_modelled(version):
        notes.unmodelled.add(f"what Karpenter {version} changed since {NEWEST}, the newest release modelled")
    if not Release.of(version).has("1.0"):
        notes.unmodelled.add(f"how Karpenter {version} differs from 1.0, the oldest release modelled")
    return settings_of_release(version, options, behavior)
