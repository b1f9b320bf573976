"""Consolidations that fail over and over, because their replacement must be spot and there is none."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.findings.finding import POOL_REQUIREMENTS, Cause, Finding, Impact
from sim.analysis.phrases import counted
from sim.model.labels import CAPACITY_TYPE, NODE_POOL, ON_DEMAND
from sim.model.requirements import Requirements
from sim.model.units import MINUTE
from sim.state import events
from sim.state.cluster import Cluster

_LEAST_FAILURES = 3
_RECENT_MS = 5 * MINUTE


class _Streak(NamedTuple):
    """The failures of one pool's replacements since the last that launched."""

    failures: int = 0
    last_ms: int = 0


class SpotOnlyReplacements:
    """Counts the failed launches of replacements that Karpenter has held to spot, in pools that allow on-demand."""

    def __init__(self) -> None:
        self._replacements: set[str] = set()
        self._pool_of: dict[str, str] = {}
        """For each such replacement that has yet to launch."""
        self._streaks: dict[str, _Streak] = {}

    def command(self, _: Cluster, event: events.DisruptionStarted) -> None:
        self._replacements = set(event.replacements if event.reason == "Underutilized" else ())

    def created(self, cluster: Cluster, event: events.NodeClaimCreated) -> None:
        claim = event.claim
        if claim.name not in self._replacements:
            return
        is_spot_only = not Requirements.parse(claim.requirements)[CAPACITY_TYPE].has(ON_DEMAND)
        pool = claim.labels[NODE_POOL]
        if is_spot_only and cluster.pools[pool].node_requirements[CAPACITY_TYPE].has(ON_DEMAND):
            self._pool_of[claim.name] = pool

    def launched(self, _: Cluster, event: events.InstanceLaunched) -> None:
        if pool := self._pool_of.pop(event.node, None):
            self._streaks.pop(pool, None)

    def failed(self, cluster: Cluster, event: events.LaunchFailed) -> None:
        if pool := self._pool_of.pop(event.node, None):
            self._streaks[pool] = _Streak(self._streaks.get(pool, _Streak()).failures + 1, cluster.now_ms)

    def findings(self, cluster: Cluster) -> Iterator[Finding]:
        for pool, streak in self._streaks.items():
            if streak.failures >= _LEAST_FAILURES and cluster.now_ms - streak.last_ms <= _RECENT_MS:
                text = (
                    f"NodePool {pool} allows both spot and on-demand, so Karpenter holds a consolidation's replacement "
                    "to spot, even while no spot is on offer"
                )
                advice = f"Unless spot will be on offer, require {CAPACITY_TYPE} In [{ON_DEMAND}] in NodePool {pool}."
                cause = Cause("spot-only-replacement", f"nodepool/{pool}", POOL_REQUIREMENTS, text, advice)
                message = f"A cheaper node has failed to launch {counted(streak.failures, 'time')} in a row: {text}."
                yield Finding("failing-launch", cause.object, Impact.LATENT, cause, message, size=1)
