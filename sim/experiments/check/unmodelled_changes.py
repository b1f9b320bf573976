"""Upstream changes that karpsim does not model, and which inputs each could touch."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sim.model.labels import SPOT
from sim.model.overlays import NodeOverlay
from sim.model.plain import Json
from sim.model.pods import PodShape
from sim.model.pools import NodeClass, NodePool
from sim.model.releases import Release, commit_url
from sim.model.scenario import Scenario
from sim.model.timeline import Outage
from sim.model.workloads import Pdb, Workload

Test = Callable[[Scenario], bool]


class UnmodelledChange(NamedTuple):
    """An upstream commit that karpsim has no setting for."""

    since: str
    commit: str
    effect: str
    could_touch: Test


def _any_input(_: Scenario) -> bool:
    return True


def _on_aws(scenario: Scenario) -> bool:
    return not scenario.catalogs


def _has_nodes(scenario: Scenario) -> bool:
    return bool(scenario.initial.claims)


def _has_outage(scenario: Scenario) -> bool:
    return any(isinstance(action, Outage) for action in scenario.timeline)


def _has_pdbs(scenario: Scenario) -> bool:
    return any(isinstance(found, Pdb) for found in scenario.initial.objects)


def _has_reservations(scenario: Scenario) -> bool:
    return any(isinstance(found, NodeClass) and found.reservations for found in scenario.initial.objects)


def _has_overlays(scenario: Scenario) -> bool:
    return any(isinstance(found, NodeOverlay) for found in scenario.initial.objects)


def _has_static_pools(scenario: Scenario) -> bool:
    return any(isinstance(found, NodePool) and found.static for found in scenario.initial.objects)


def _has_several_classes(scenario: Scenario) -> bool:
    return sum(isinstance(found, NodeClass) for found in scenario.initial.objects) > 1


def _has_readiness_taints(scenario: Scenario) -> bool:
    return any(one.key.startswith("readiness.k8s.io/") for node in scenario.initial.nodes for one in node.taints)


def _uses_family(family: str) -> Test:
    return lambda scenario: any(isinstance(o, NodeClass) and o.ami_family == family for o in scenario.initial.objects)


def _may_launch_spot(scenario: Scenario) -> bool:
    pools = (found for found in scenario.initial.objects if isinstance(found, NodePool))
    return any(SPOT in one.values for pool in pools for one in pool.requirements)


def _shapes(scenario: Scenario) -> list[PodShape]:
    return [*scenario.shapes, *(o.template for o in scenario.initial.objects if isinstance(o, Workload))]


def _requests(*prefixes: str) -> Test:
    return lambda scenario: any(name.startswith(prefixes) for shape in _shapes(scenario) for name in shape.requests)


def _has_match_label_keys(scenario: Scenario) -> bool:
    return any(one.match_label_keys for shape in _shapes(scenario) for one in shape.spreads)


# fmt: off
UNMODELLED = (
    UnmodelledChange("1.1", "aws:c2f019dda", "Neuron devices get their true names", _requests("aws.amazon.com/neuron")),
    UnmodelledChange("1.1", "6d6778fe8", "A launch that fails is retried within a minute, and not five", _has_outage),
    UnmodelledChange("1.3", "aws:5fc2edde2", "A node class is not Ready if IAM would refuse its launches", _on_aws),
    UnmodelledChange("1.3 1.0.9 1.1.4 1.2.2", "b87810406", "A Node registers without the unregistered taint",
                     _uses_family("Custom")),
    UnmodelledChange("1.3 1.2.2", "aws:9e48f2f05", "Bottlerocket supports Neuron", _requests("aws.amazon.com/neuron")),
    UnmodelledChange("1.4", "aws:8de01bcd0", "AL2023 has an NVIDIA image for arm64", _requests("nvidia.com/")),
    UnmodelledChange("1.4 1.1.5 1.2.3 1.3.3", "aws:0651ab2bc", "Fetched spot prices are merged", _may_launch_spot),
    UnmodelledChange("1.4", "a830fdce7", "Limits are checked against live totals, not a lagging status", _any_input),
    UnmodelledChange("1.5", "8f3f479be", "Instance types of equal price are no longer ordered by name", _any_input),
    UnmodelledChange("1.5", "aws:40057e745", "A missing spot role makes spot unavailable", _has_outage),
    UnmodelledChange("1.6", "5427b26a0", "An unlisted type drifts only nodes that are an hour old", _has_nodes),
    UnmodelledChange("1.6", "20e1ad48a", "Open capacity reservations that no class selects go unused", _on_aws),
    UnmodelledChange("1.6", "6eb31335b", "Evictions run in parallel, so large drains are quicker", _any_input),
    UnmodelledChange("1.6", "aws:89261d542", "AL2 is refused on Kubernetes 1.33 and later", _uses_family("AL2")),
    UnmodelledChange("1.6 1.5.3", "16b0aec82", "A NodeClaim takes one reserved unit, not each pod", _has_reservations),
    UnmodelledChange("1.7 1.6.1", "b3214cd3e", "Refused evictions back off again, as they did before 1.6.0", _has_pdbs),
    UnmodelledChange("1.7", "990572335", "Huge pages come off a type's allocatable memory", _requests("hugepages-")),
    UnmodelledChange("1.7", "144b10042", "A starting node's not-ready:NoExecute taint is overlooked", _any_input),
    UnmodelledChange("1.7", "1a2826992", "Spreads with repeated selector terms are kept apart", _has_match_label_keys),
    UnmodelledChange("1.9", "106261f8b", "The heavier NodeOverlay's capacity wins, not the lighter's", _has_overlays),
    UnmodelledChange("1.9 1.8.4", "cf5e29bc3", "Static pools scale down unlaunched NodeClaims too", _has_static_pools),
    UnmodelledChange("1.9", "aws:2c931afcc", "Node classes no longer share what their selectors found, which could "
                     "drift nodes. Earlier releases got this in late patches", _has_several_classes),
    UnmodelledChange("1.9 1.8.4", "058232c4a", "A NodeClaim lists only the available capacity types", _has_outage),
    UnmodelledChange("1.9", "aws:087a3420f", "MaxFleetCountExceeded counts as a lack of capacity", _has_outage),
    UnmodelledChange("1.11", "aws:249923660", "Instance types that do not suit the node class are left out", _on_aws),
    UnmodelledChange("1.12", "aws:d6a228cc4",
                     "The node class's hash changes. The upgrade guide warns that existing nodes drift, which would be "
                     "the roll that is rehearsed here", _on_aws),
    UnmodelledChange("1.13", "05431485c", "readiness.k8s.io taints count as startup taints", _has_readiness_taints),
    UnmodelledChange("1.14", "edccab9f0", "A pod that is being resized counts with its larger requests", _has_nodes),
)
# fmt: on


def unmodelled_between(one: str, other: str, scenario: Scenario) -> Iterator[Json]:
    for change in UNMODELLED:
        if Release.of(one).has(change.since) != Release.of(other).has(change.since) and change.could_touch(scenario):
            yield {"release": change.since.split()[0], "commit": commit_url(change.commit), "effect": change.effect}
