"""Runs random clusters under each value of `topologyDomains`, and lists those that `launchable` gets wrong."""

from collections import Counter
from dataclasses import dataclass, field
from random import Random

from sim.experiments.scale.convergence import outcomes_of
from sim.experiments.scale.pinned_clusters import PINNINGS, pinned_cluster
from sim.karpenter import new_context, provision


@dataclass
class Comparison:
    """The number of stuck clusters under each rule, and the numbers of the clusters that show a fault."""

    stuck: Counter = field(default_factory=Counter)
    stuck_only_under_launchable: list = field(default_factory=list)
    planned_in_vain: list = field(default_factory=list)
    """At the end, Karpenter still has a place for a pod that kube-scheduler leaves pending."""


def compare_rules(numbers):
    found = Comparison()
    for number in numbers:
        outcomes = outcomes_of(cluster_of(number))
        stuck = {rule for rule, outcome in outcomes.items() if outcome.ending.verdict != "converged"}
        found.stuck.update(stuck)
        if "launchable" in stuck and len(stuck) < len(outcomes):
            found.stuck_only_under_launchable.append(number)
        last = outcomes["launchable"]
        if set(last.cluster.unbound.values()) - set(provision(new_context(last.provider)).failures):
            found.planned_in_vain.append(number)
    return found


def cluster_of(number):
    """The experiment's clusters. In some, the first pool also gives up a zone, which drifts its nodes there."""
    chance = Random(number)
    cluster = pinned_cluster(PINNINGS[number % len(PINNINGS)], chance.randint(1, 6), 1000 + number)
    _, first_pool, *_, scenario = cluster.manifests
    if chance.random() < 0.25:
        zones, *others = first_pool["spec"]["template"]["spec"]["requirements"]
        fewer = {"spec": {"template": {"spec": {"requirements": [zones | {"values": zones["values"][1:]}, *others]}}}}
        scenario["spec"]["timeline"].append({"at": "15m", "patch": {"target": "nodepool/team-0", "merge": fewer}})
    return cluster
