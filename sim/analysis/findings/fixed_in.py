"""Which later release removes the cause of a finding. The cluster as it ended is judged again under later rules."""

import copy
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import accumulate

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.blocker import Blocker, Effect
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.consolidation import consolidation_blocker
from sim.analysis.findings.finding import Cause, Finding
from sim.analysis.phrases import uncapitalized
from sim.karpenter import SchedulingInput
from sim.model.labels import ZONE
from sim.model.releases import CHANGES, Change
from sim.model.scenario import KarpenterSettings
from sim.state.records import LivePod

_MISREADINGS = (
    *("tries_every_daemon_term", "reads_spread_policies", "sees_daemon_ports", "ignores_broken_claims"),
    *("refuses_device_claims", "counts_pod_level_resources", "volumes_narrow_only_nodes", "ignores_deleting_volumes"),
    "daemons_see_lifecycle_labels",
)
"""The changes without which Karpenter may launch a node that kube-scheduler then refuses."""
_WORST_FIRST: tuple[Effect, ...] = ("pending", "drain", "drift", "daemon", "saving")
_REFUSED_NODES = ("schedulers-disagree", "uncounted-daemonset")
_PROPER_NOUNS = ("Bottlerocket", "DaemonSet", "Karpenter")


def with_fixes(view: ClusterView, findings: Iterable[Finding], blockers: Iterable[Blocker]) -> list[Finding]:
    """The findings, with the release that fixes each at the head of its advice, where there is one."""
    later = _LaterReleases(view)
    examples = {(blocker.cause, blocker.effect): blocker for blocker in blockers}
    found = []
    for finding in findings:
        worst = next((effect for effect in _WORST_FIRST if effect in finding.evidence), None)
        change = later.fix_of(finding, examples.get((finding.cause, worst)) if worst else None)
        found.append(replace(finding, cause=_fixed(finding.cause, change, later.version)) if change else finding)
    return found


def _fixed(cause: Cause, change: Change, version: str) -> Cause:
    release, effect = change.nearest_release(version), change.effect
    if not effect.startswith(_PROPER_NOUNS):
        effect = uncapitalized(effect)
    how = "which reverts a change by which" if change.only else "where"
    advice = f"This is fixed in {release}, {how} {effect} ({change.url}). {cause.advice}".strip()
    return replace(cause, advice=advice, facts=cause.facts | {"fixedIn": release, "commit": change.url})


class _LaterReleases:
    """The cluster under the changes that its release lacks, added one by one in the order in which they came."""

    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._settings = settings = view.karpenter.settings
        self.version = settings.version
        self._missing = [
            change
            for change in CHANGES
            if change.is_behavior
            and change.is_missing_from(self.version)
            and change.value_in(settings) == change.before
        ]
        self._steps = list(accumulate(self._missing, _with_change, initial=settings))[1:]
        self._under = cache(self._blockers_under)

    def fix_of(self, finding: Finding, example: Blocker | None) -> Change | None:
        if setting := finding.cause.facts.get("behavior"):
            return next((change for change in self._missing if change.setting == setting), None)
        if finding.code == "launch-loop" and finding.cause.kind in _REFUSED_NODES:
            waiting = self._view.cluster.unbound.values()
            return self._fix_of_node_for(next((pod for pod in waiting if owner_of(pod) in finding.affected), None))
        if example and example.effect == "daemon" and isinstance(example.target, LivePod):
            node = self._view.cluster.nodes.by_name.get(example.target.spec.pinned_to)
            others = (pod for pod in (node.pods.values() if node else ()) if not pod.shape.is_node_bound)
            return self._fix_of_node_for(next(others, None))
        if not self._missing or example is None or not _is_gone(self._under(self._steps[-1]), example):
            return None
        if _is_gone(self._under(self._settings), example):
            return None  # it took more than these questions to find it, so they say nothing about it
        return self._missing[bisect_left(self._steps, True, key=lambda step: _is_gone(self._under(step), example))]

    def _fix_of_node_for(self, pod: LivePod | None) -> Change | None:
        """The change under which Karpenter would not have launched the same node for the pod."""
        suspects = [change for change in self._missing if change.setting in _MISREADINGS]
        if pod is None or not suspects:
            return None
        planned = _new_node_for(pod, self._view)
        views = ((change, self._under(_with_change(self._settings, change)).view) for change in suspects)
        return next((change for change, view in views if _new_node_for(pod, view) != planned), None)

    def _blockers_under(self, settings: KarpenterSettings) -> Blockers:
        provider = copy.copy(self._view.provider)
        provider.cluster = cluster = copy.copy(provider.cluster)
        cluster.upgraded_to, cluster.behavior = settings, settings.behavior
        return Blockers(ClusterView(provider, at_rest=self._view.at_rest))


def _with_change(settings: KarpenterSettings, change: Change) -> KarpenterSettings:
    return change.copied(KarpenterSettings(), settings)


def _is_gone(blockers: Blockers, blocker: Blocker) -> bool:
    """A drain that has begun is up to the eviction API, whatever the release."""
    if isinstance(blocker.target, LivePod):
        return not blockers.pending.of_pod(blocker.target).lasting
    if blocker.effect == "drift":
        return not blockers.of_drift(blocker.target).cause.lasting
    if blocker.effect == "saving":
        found = consolidation_blocker(blockers, blocker.target)
        return found is None or not found.cause.lasting
    return False


def _new_node_for(pod: LivePod, view: ClusterView) -> object:
    """The size and the zones of the node that Karpenter would launch, or None if it would launch none."""
    if pod in view.provisioning.failures:
        return None
    claims = view.karpenter.solve(SchedulingInput([pod], list(view.cluster.nodes))).claims
    return [(claim.requests, claim.requirements[ZONE]) for claim in claims] or None
