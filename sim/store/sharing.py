"""Which values of `--set` and `--vary` may be written down. People share databases and reports."""

import re

from sim.inputs.kinds.keda import TRIGGER_FIELDS

_OF_AUTOSCALERS = (
    r"behavior\b.*|metrics[][.0-9]+\w+\.target\b.*|targetCPUUtilizationPercentage"
    r"|(min|max|idle)ReplicaCount|pollingInterval|(initialC|c)ooldownPeriod|scalingStrategy\b.*"
    r"|advanced\.horizontalPodAutoscalerConfig\.behavior\b.*"
    rf"|triggers[][.0-9]+(metricType|metadata\.({'|'.join(TRIGGER_FIELDS)}))"
)
"""A trigger's other metadata, such as its host or its query, may hold a secret."""
_SIMULATED = re.compile(
    r"(?!timeline)[^:]*"  # a setting of the Scenario
    r"|timeline[][.0-9]+(at|every|until|(scale|interrupt|outage|deletePod|drift|drain|load)\..*)"
    r"|(?i:nodepool|pdb|poddisruptionbudget)/[^:]*:.*"
    rf"|[^:]*:spec\.({_OF_AUTOSCALERS})"
    r"|[^:]*:spec\.((hard|limits)\b.*|percentage|price|priceAdjustment)"  # quotas, buffers and overlays
    r"|[^:]*:spec\.(replicas|(min|max)Replicas|parallelism|completions|schedule|(updateS|s)trategy\b.*)"
    r"|[^:]*:spec\.(kubelet\b.*|amiFamily|instanceStorePolicy|.*\.(volumeSize|alias))"
    r"|[^:]*:(.*\.)?spec\.(topologySpreadConstraints|affinity|tolerations|nodeSelector)\b.*"
    r"|[^:]*:(.*\.)?spec\.(priorityClassName|terminationGracePeriodSeconds)"
    r"|[^:]*:.*\.resources\.(requests|limits)\b.*"
)
"""Paths whose values the stored Scenario holds anyway."""


def is_shareable(path: str, value: str) -> bool:
    """False for a value that could reach a field which the readers drop, such as `userData`, `env` or `args`."""
    if value in ("true", "false", "null"):
        return True
    return bool(_SIMULATED.fullmatch(path)) and not re.search(r"annotations|\bargs\b", f"{path} {value}")
