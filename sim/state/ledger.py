"""Running totals of a run."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CostReading:
    """What had been spent, and for how long instances had run, at one moment."""

    spent: Counter[str]
    instance_ms: int


@dataclass
class Ledger:
    """The running totals of a run. The figures for pods leave out those of DaemonSets."""

    pods_created: int = 0
    pods_live: int = 0
    pods_peak: int = 0
    pods_evicted: int = 0
    pods_lost: int = 0
    waits_ms: Counter[int] = field(default_factory=Counter)
    """How many pods waited each length of time to be bound."""
    claims_created: Counter[str] = field(default_factory=Counter)
    launched: int = 0
    failed_launches: int = 0
    instances: int = 0
    instances_peak: int = 0
    disrupting_peak: int = 0
    deletions: Counter[str] = field(default_factory=Counter)
    """NodeClaims whose deletion began, by reason."""
    spent: Counter[str] = field(default_factory=Counter)
    """Price times milliseconds, by pool, of the instances that are gone, and for past prices of the others."""
    instance_ms: int = 0
    """How long the instances that are gone ran."""
    readings: dict[str, CostReading] = field(default_factory=dict)
