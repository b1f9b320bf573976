"""Which values of `--set` and `--vary` may be written down. People share databases and reports."""

import re

_SIMULATED = re.compile(
    r"(?!timeline)[^:]*"  # a setting of the Scenario
    r"|timeline[][.0-9]+(at|every|until|(scale|interrupt|outage|deletePod|drift|drain)\..*)"
    r"|(?i:nodepool|pdb|poddisruptionbudget)/[^:]*:.*"
    r"|[^:]*:spec\.(replicas|(min|max)Replicas|parallelism|completions|schedule|(updateS|s)trategy\b.*)"
    r"|[^:]*:spec\.(kubelet\b.*|amiFamily|instanceStorePolicy|.*\.(volumeSize|alias))"
    r"|[^:]*:(.*\.)?spec\.(topologySpreadConstraints|affinity|tolerations|nodeSelector)\b.*"
    r"|[^:]*:(.*\.)?spec\.(priorityClassName|terminationGracePeriodSeconds)"
    r"|[^:]*:.*\.resources\.(requests|limits)\b.*"
)
"""Paths whose values the stored Scenario holds anyway."""


def is_shareable(path: str, value: str) -> bool:
    """False for a value that could reach a field which the readers drop, such as `userData`, `env` or an annotation."""
    if value in ("true", "false", "null"):
        return True
    return bool(_SIMULATED.fullmatch(path)) and "annotations" not in path + value
