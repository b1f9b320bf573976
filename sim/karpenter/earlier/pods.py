"""Pods as earlier releases read them. kube-scheduler goes on reading them as they are."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from sim.karpenter.scheduling.input import SchedulingInput
from sim.karpenter.scheduling.results import SchedulingResults
from sim.karpenter.scheduling.topology_constraint import ConstraintIndex, TopologyConstraint
from sim.karpenter.scheduling.volumes import terms_of_volume_claim
from sim.model.behavior import Behavior
from sim.model.pods import PodShape, TopologySpreadConstraint
from sim.model.requirements import NO_REQUIREMENTS, Requirements
from sim.model.resources import CPU, MEMORY
from sim.model.selectors import NodeTerm
from sim.model.values import NO_RESOURCES
from sim.state.cluster import Cluster
from sim.state.records import LivePod


class PodReader:
    """Gives the scheduler a copy of each pod that the release reads otherwise than it is."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._behavior = cluster.behavior
        self._rewritten = functools.cache(self._rewrite)

    def shape_of(self, pod: LivePod) -> PodShape:
        """Joining a volume's zone to a pod's affinity changes nothing unless the pod has topology constraints."""
        shape, volumes = pod.shape, None
        if pod.spec.volumes and not self._behavior.volumes_narrow_only_nodes and (shape.spreads or shape.pod_terms):
            volumes = first_volume_terms(self._cluster, pod.spec.volumes)
        return self._rewritten(shape, volumes or NO_REQUIREMENTS)

    def _rewrite(self, shape: PodShape, volumes: Requirements) -> PodShape:
        shape = without_unread_requests(shape, self._behavior)
        if volumes is NO_REQUIREMENTS:
            return shape
        given = shape.node_rule.terms or (NodeTerm(),)
        terms = tuple(replace(term, expressions=term.expressions + volumes.expressions()) for term in given)
        return replace(shape, node_rule=replace(shape.node_rule, terms=terms))

    def solve(self, given: SchedulingInput, solve: Callable[[SchedulingInput], SchedulingResults]) -> SchedulingResults:
        """The results name the pods that were given, and not their copies."""
        copies = {pod: _copy(pod, shape) for pod in given.pods if (shape := self.shape_of(pod)) is not pod.shape}
        if not copies:
            return solve(given)
        results = solve(replace(given, pods=[copies.get(pod, pod) for pod in given.pods]))
        originals = {one: pod for pod, one in copies.items()}
        results.failures = {originals.get(pod, pod): refusals for pod, refusals in results.failures.items()}
        for pods in (*results.existing.values(), *(claim.pods for claim in results.claims)):
            pods[:] = [originals.get(pod, pod) for pod in pods]
        return results


def _copy(pod: LivePod, shape: PodShape) -> LivePod:
    other = copy.copy(pod)
    other.shape = shape
    other.size_and_age = (-shape.requests.get(CPU, 0), -shape.requests.get(MEMORY, 0), *pod.size_and_age[2:])
    return other


def without_unread_requests(shape: PodShape, behavior: Behavior) -> PodShape:
    """Device claims were not read before 1.7, nor a pod's own `resources` before 1.8."""
    if shape.claims_devices and not behavior.refuses_device_claims:
        shape = replace(shape, claims_devices=False)
    if shape.pod_level_requests and not behavior.counts_pod_level_resources:
        shape = replace(shape, requests=shape.container_requests, pod_level_requests=NO_RESOURCES)
    return shape


def first_volume_terms(cluster: Cluster, claim_keys: Iterable[str]) -> Requirements | None:
    """The first topology term of each volume, joined. None if a volume claim, its volume or its class is missing."""
    joined = NO_REQUIREMENTS
    for key in claim_keys:
        terms = terms_of_volume_claim(cluster, key)
        if terms is None:
            return None
        joined &= terms[0] if terms else NO_REQUIREMENTS
    return joined


class PolicyBlindConstraints(ConstraintIndex):
    """Before 1.3, a spread always honoured node affinity, never honoured taints, and had no `matchLabelKeys`."""

    def of_spread(self, shape: PodShape, spread: TopologySpreadConstraint) -> TopologyConstraint:
        return dataclasses.replace(super().of_spread(shape, _without_policies(spread)), source=spread)


def _without_policies(spread: TopologySpreadConstraint) -> TopologySpreadConstraint:
    selector, keys = spread.selector, spread.match_label_keys
    if selector and keys:
        selector = replace(selector, expressions=tuple(one for one in selector.expressions if one.key not in keys))
    return replace(spread, selector=selector, honor_affinity=True, honor_taints=False, match_label_keys=())
