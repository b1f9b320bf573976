"""The topology groups of one pass, and how they narrow a candidate."""

from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from typing import NamedTuple

from sim.karpenter.context import Karpenter
from sim.karpenter.scheduling.bins import Bin
from sim.karpenter.scheduling.groups import DomainGroup, Group, HostnameGroup
from sim.karpenter.scheduling.refusals import Refusal
from sim.karpenter.scheduling.wishes import EVERY_NODE, Rule, Wish, term_rule
from sim.model.labels import ALIASES, HOSTNAME
from sim.model.pods import PodShape, PodTerm
from sim.model.requirements import Requirement, Requirements
from sim.state.records import LivePod
from sim.state.selection import SelectorIndex


class Bond(NamedTuple):
    """A group that a pod must obey."""

    group: Group
    selected: bool
    """The pod is one of those that the group counts."""
    domains: Requirement
    """Those that the pod's own required rules allow."""


class Topology:
    def __init__(self, karpenter: Karpenter, pods: list[LivePod], destinations: int) -> None:
        self.karpenter = karpenter
        self.cluster = karpenter.cluster
        self.scans = karpenter.settings.domain_lookup == "scan"
        self.destinations = destinations
        self.moving: dict[PodShape, list[LivePod]] = {}
        self.attempt = 0
        """Which of some tied domains to take. Karpenter draws afresh each time that it retries a pod."""
        self.widest_tie = 1
        self._luck = (min((pod.spec.uid for pod in pods), default=""), 0)
        self._groups: dict[Hashable, Group] = {}
        self._counting = SelectorIndex[Group](lambda group: group.rule.query)
        self._inverse = SelectorIndex[Group](lambda group: group.rule.query)
        self._settled: dict[str, dict[str | None, int]] = {}
        self._claims: list[Bin] = []
        shapes = dict.fromkeys(pod.shape for pod in pods)
        for pod in pods:
            if pod.node:
                self.moving.setdefault(pod.shape, []).append(pod)
        for shape in shapes:
            wish = karpenter.wishes[shape]
            for rule in (*wish.inverse_rules, *wish.rules):
                self._group(rule)

    def _group(self, rule: Rule) -> Group:
        group = self._groups.get(rule.identity)
        if group is None:
            if rule.inverse and isinstance(rule.source, PodTerm):
                rule = self._bound_carriers_rule(rule.source) or rule
            kind = HostnameGroup if rule.key == HOSTNAME and not self.scans else DomainGroup
            group = self._groups[rule.identity] = kind(self, rule)
            (self._inverse if rule.inverse else self._counting).add(group, rule.query.selector)
        return group

    def _bound_carriers_rule(self, term: PodTerm) -> Rule | None:
        """The inverse of an anti-affinity term, as the first pod that carries it and stays where it is defines it."""
        carriers = self.cluster.tallies.carriers.get(term)
        for node in carriers.per_node if carriers else ():
            for pod in node.pods.values():
                if term in pod.shape.pod_terms and pod not in self.moving.get(pod.shape, ()):
                    return term_rule(self.cluster, term, pod.shape.tolerations, inverse=True)
        return None

    def bonds(self, wish: Wish) -> list[Bond]:
        """A group that relaxation brings into being here knows nothing of the placements made before."""
        shape = wish.shape
        for term in self.cluster.tallies.carried_terms.selecting(shape):
            unmet = term.anti and not term.weight and term not in self._groups
            if unmet and (rule := self._bound_carriers_rule(term)):
                self._group(rule)
        groups = dict.fromkeys([*map(self._group, wish.rules), *self._inverse.selecting(shape)])
        return [Bond(group, group.rule.query.matches(shape), wish.strict[group.key]) for group in groups]

    def narrow(self, bonds: list[Bond], target: Bin, requirements: Requirements) -> Requirements | Refusal:
        """Groups are asked independently, and each answer becomes a requirement of the candidate."""
        answers: list[tuple[Group, Requirement, Collection[str]]] = []
        for group, selected, domains in bonds:
            if isinstance(group, HostnameGroup):
                if not group.admits(selected, domains, target):
                    return Refusal("topology", HOSTNAME, rule=group.rule)
            elif isinstance(group, DomainGroup):
                own = (
                    Requirement.one_of(HOSTNAME, target.hostname) if group.key == HOSTNAME else requirements[group.key]
                )
                answers.append((group, own, group.lookup(selected, domains, own)))
                if not answers[-1][2]:
                    break
        return self._combine(answers, target, requirements) if answers else requirements

    def _combine(
        self, answers: Iterable[tuple[Group, Requirement, Collection[str]]], target: Bin, before: Requirements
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
        return sorted(tied, key=lambda domain: draw(purpose, f"{self._luck}{domain}"))[self.attempt % len(tied)]

    def record(self, wish: Wish, target: Bin) -> None:
        self._luck = (self._luck[0], self._luck[1] + 1)
        for group in self._counting.selecting(wish.shape):
            nodes = group.rule.nodes
            if nodes == EVERY_NODE or nodes.passes(target.requirements, target.taints, target.hostname):
                group.record(target)
        for group in dict.fromkeys(map(self._group, wish.inverse_rules)):
            group.record(target)
        if target.node is None:
            if len(target.pods) == 1:
                self._claims.append(target)
            for key, settled in self._settled.items():
                _settle(settled, key, target)

    def closed(self, bonds: list[Bond]) -> int:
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


def _settle(settled: dict[str | None, int], key: str, claim: Bin) -> None:
    domain = claim.requirements[key].only_value
    settled[domain] = settled.get(domain, 0) | claim.bit


def refusal_by(group: Group) -> Refusal:
    counts = dict(group.counts) if isinstance(group, DomainGroup) and group.key != HOSTNAME else None
    return Refusal("topology", group.key, rule=group.rule, counts=counts)
