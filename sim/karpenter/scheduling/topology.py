"""The topology groups of one pass, and how they narrow a candidate."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from sim.karpenter.context import KarpenterContext
from sim.karpenter.scheduling.bins import PlacementTarget
from sim.karpenter.scheduling.pod_data import EVERY_NODE, PodData, TopologyConstraint
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.topology_group import DomainGroup, HostnameGroup, TopologyGroup
from sim.model.labels import ALIASES, HOSTNAME
from sim.model.pods import PodAffinityTerm, PodShape
from sim.model.requirements import Requirement, Requirements
from sim.state.records import LivePod


class MatchingTopology(NamedTuple):
    """A group that a pod must obey."""

    group: TopologyGroup
    selected: bool
    """The pod is one of those that the group counts."""
    domains: Requirement
    """Those that the pod's own required rules allow."""


class Placement(Struct):
    target: PlacementTarget
    requirements: Requirements
    """The target's, just after the pod joined."""


class Topology:
    """A group is made when a pod first needs it, and then catches up, as most simulations end before needing most."""

    def __init__(self, karpenter: KarpenterContext, pods: list[LivePod], destinations: int) -> None:
        self.karpenter = karpenter
        self.cluster = karpenter.cluster
        self.wishes = wishes = karpenter.wishes
        self.scans = karpenter.settings.domain_lookup == "scan"
        self.destinations = destinations
        self.attempt = 0
        """Which of some tied domains to take. Karpenter draws afresh each time that it retries a pod."""
        self.widest_tie = 1
        self._pods = pods
        self._placements = 0
        self._groups: dict[int, TopologyGroup] = {}
        self._missed: dict[int, list[Placement]] = {}
        self._settled: dict[str, dict[str | None, int]] = {}
        self._claims: list[PlacementTarget] = []
        newest_first = [wishes[shape] for shape in reversed(dict.fromkeys([pod.shape for pod in pods]))]
        self._first_rules = {r.identity: r for wish in newest_first for r in reversed(wish.every_rule)}
        """The rule that defines each group of the pass: that of the first pod to have it."""

    @cached_property
    def moving(self) -> dict[PodShape, list[LivePod]]:
        """The pods of the pass that are bound."""
        found: dict[PodShape, list[LivePod]] = {}
        for pod in self._pods:
            if pod.node:
                bound = self.cluster.pods.get(pod.key, pod)  # a what-if may pass a copy with other rules
                found.setdefault(bound.shape, []).append(bound)
        return found

    @cached_property
    def _salt(self) -> str:
        return min([pod.spec.uid for pod in self._pods], default="")

    def _group(self, rule: TopologyConstraint) -> TopologyGroup:
        """A group that only relaxation brings into being knows nothing of the placements made before it."""
        group = self._groups.get(rule.identity)
        if group is None:
            rule = (rule.inverse and self._bound_carriers_rule(rule)) or self._first_rules.get(rule.identity, rule)
            kind = HostnameGroup if rule.key == HOSTNAME and not self.scans else DomainGroup
            group = self._groups[rule.identity] = kind(self, rule)
            for placement in self._missed.pop(rule.identity, ()):
                _count(group, placement)
        return group

    def _bound_carriers_rule(self, rule: TopologyConstraint) -> TopologyConstraint | None:
        """The inverse of an anti-affinity term, as the first pod that carries it and stays where it is defines it."""
        term = rule.source
        assert isinstance(term, PodAffinityTerm)
        carriers = self.cluster.tallies.carriers.get(term)
        for node in carriers.per_node if carriers else ():
            for pod in node.pods.values():
                if term in pod.shape.pod_terms and pod not in self.moving.get(pod.shape, ()):
                    return replace(rule, tolerated=pod.shape.tolerations)
        return None

    def bonds(self, wish: PodData) -> list[MatchingTopology]:
        inverses = self.wishes.inverses_against(wish.shape)
        rules = [*wish.rules, *filter(self._is_carried, inverses)] if inverses else wish.rules
        if not rules:
            return []
        groups, counting = dict.fromkeys(map(self._group, rules)), self.wishes.counting(wish)
        return [MatchingTopology(group, group.rule.identity in counting, wish.strict[group.key]) for group in groups]

    def _is_carried(self, inverse: TopologyConstraint) -> bool:
        known = inverse.identity in self._first_rules or inverse.identity in self._groups
        return known or self._bound_carriers_rule(inverse) is not None

    def narrow(
        self, bonds: list[MatchingTopology], target: PlacementTarget, requirements: Requirements
    ) -> Requirements | Refusal:
        """Groups are asked independently, and each answer becomes a requirement of the candidate."""
        answers: list[tuple[TopologyGroup, Requirement, Collection[str]]] = []
        for group, selected, domains in bonds:
            if isinstance(group, HostnameGroup):
                if not group.admits(selected, domains, target):
                    return Refusal("topology", HOSTNAME, rule=group.rule)
            elif isinstance(group, DomainGroup):
                own = (
                    Requirement.one_of(HOSTNAME, target.hostname) if group.key == HOSTNAME else requirements[group.key]
                )
                answer = group.lookup(selected, domains, own)
                if own.only_value in answer:
                    continue  # it has one domain, and keeps it
                answers.append((group, own, answer))
                if not answer:
                    break
        return self._combine(answers, target, requirements) if answers else requirements

    def _combine(
        self,
        answers: Iterable[tuple[TopologyGroup, Requirement, Collection[str]]],
        target: PlacementTarget,
        before: Requirements,
    ) -> Requirements | Refusal:
        after, exempt = before, frozenset[str]() if target.node else self.karpenter.provider.well_known
        for group, own, answer in answers:
            kept = [value for value in own.values if value in answer] if own.is_list else list(filter(own.has, answer))
            if not kept:
                return refusal_by(group)
            if group.key != HOSTNAME:
                after &= Requirement.one_of(group.key, *sorted(kept))
        for group, _, _ in answers:
            if group.key != HOSTNAME and not before.allows(after[ALIASES.get(group.key, group.key)], exempt):
                return refusal_by(group)
        return after

    def pick(self, tied: list[str], purpose: str) -> str:
        if len(tied) == 1:
            return tied[0]
        self.widest_tie = max(self.widest_tie, len(tied))
        draw = self.karpenter.luck.draw
        return sorted(tied, key=lambda domain: draw(purpose, f"{self._salt}{self._placements}{domain}"))[
            self.attempt % len(tied)
        ]

    def record(self, wish: PodData, target: PlacementTarget) -> None:
        self._placements += 1
        if counting := self.wishes.counting(wish):
            placement = Placement(target, target.requirements)
            for identity in counting:
                if identity in self._groups:
                    _count(self._groups[identity], placement)
                elif identity in self._first_rules:
                    self._missed.setdefault(identity, []).append(placement)
        if target.node is None:
            if len(target.pods) == 1:
                self._claims.append(target)
            for key, settled in self._settled.items():
                _settle(settled, key, target)

    def closed(self, bonds: list[MatchingTopology]) -> int:
        mask = 0
        for group, selected, domains in bonds:
            mask |= group.closed(selected, domains)
        return mask

    def settled(self, key: str) -> dict[str | None, int]:
        """The bins that are down to one domain of a key."""
        if key not in self._settled:
            self._settled[key] = dict(self.karpenter.fleet.domains(key))
            for claim in self._claims:
                _settle(self._settled[key], key, claim)
        return self._settled[key]

    @cached_property
    def hostnames(self) -> list[str]:
        """Of every candidate. Only `scan` needs them."""
        return [node.hostname for node in self.cluster.nodes.of(self.destinations)]

    def add_hostname(self, hostname: str) -> None:
        if self.scans:
            self.hostnames.append(hostname)
            for group in self._hostname_tables():
                group.add_hostname(hostname)

    def drop_last_hostname(self) -> None:
        if self.scans:
            hostname = self.hostnames.pop()
            for group in self._hostname_tables():
                group.drop_hostname(hostname)

    def _hostname_tables(self) -> Iterable[DomainGroup]:
        return (group for group in self._groups.values() if isinstance(group, DomainGroup) and group.key == HOSTNAME)


def _count(group: TopologyGroup, placement: Placement) -> None:
    nodes, target = group.rule.nodes, placement.target
    if nodes == EVERY_NODE or nodes.passes(placement.requirements, target.taints, target.hostname):
        group.record(target, placement.requirements)


def _settle(settled: dict[str | None, int], key: str, claim: PlacementTarget) -> None:
    domain = claim.requirements[key].only_value
    settled[domain] = settled.get(domain, 0) | claim.bit


def refusal_by(group: TopologyGroup) -> Refusal:
    counts = dict(group.counts) if isinstance(group, DomainGroup) and group.key != HOSTNAME else None
    return Refusal("topology", group.key, rule=group.rule, counts=counts)
