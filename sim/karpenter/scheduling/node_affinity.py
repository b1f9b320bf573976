"""A pod's node selector and node affinity, as requirements."""

from collections.abc import Sequence
from functools import lru_cache

from sim.model.labels import HOSTNAME
from sim.model.pods import RequiredNodeAffinity
from sim.model.requirements import Requirement, Requirements
from sim.model.selectors import NodeTerm


@lru_cache(maxsize=4096)
def alternatives(required: RequiredNodeAffinity) -> tuple[Requirements, ...]:
    """The node selector, joined to each required term in turn. A node must meet one of them."""
    return tuple(Requirements.parse(term.expressions, required.labels) for term in required.terms or [NodeTerm()])


def pod_requirements(required: RequiredNodeAffinity, preferred: Sequence[NodeTerm]) -> Requirements:
    """The first required term, and the heaviest preferred term as if it were required."""
    first, heaviest = alternatives(required)[0], max(preferred, key=lambda term: term.weight, default=None)
    return first & Requirements.parse(heaviest.expressions) if heaviest else first


def with_hostname(node: Requirements, wanted: Requirements, hostname: str) -> Requirements:
    """Similar nodes share their requirements, so the hostname is added only for the rare pod that asks about it."""
    return node & Requirement.one_of(HOSTNAME, hostname) if HOSTNAME in wanted.by_key else node
