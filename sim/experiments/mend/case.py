"""A finding beside the manifests that it blames."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sim.analysis.findings.finding import template_path
from sim.analysis.phrases import called
from sim.analysis.plan import cluster_as_given
from sim.experiments.mend.edits import Proposal, dig, nested
from sim.model.labels import ARCH
from sim.model.plain import Json
from sim.model.requirements import Requirement, Requirements
from sim.model.scenario import Scenario


@dataclass(frozen=True)
class Case:
    """One finding to fix, with the manifests that a fix may edit, by key."""

    finding: Json
    manifests: Mapping[str, Json]
    scenario: Scenario
    """As the user gave it, before any fix."""

    @property
    def key(self) -> str:
        """The key of the object that the finding blames."""
        return str(self.finding["object"])

    @property
    def name(self) -> str:
        return called(self.key)

    @property
    def subject(self) -> str:
        """The key of what suffers, which is often another object."""
        return str(self.finding["subject"])

    @property
    def pools(self) -> list[str]:
        """The keys of the pools that it is about."""
        named = self.fact("nodePools") or [self.fact("nodePool")]
        keys = [self.key] if self.key.startswith("nodepool/") else [f"nodepool/{name}" for name in named]
        return [key for key in keys if key in self.manifests]

    def fact(self, name: str) -> Any:
        return self.finding["evidence"].get(name)

    def get(self, key: str, path: str) -> Any:
        return dig(self.manifests.get(key), path)

    def of_pods(self, key: str, path: str) -> Any:
        """A field of that workload's pod template."""
        return self.get(key, template_path(key) + path)

    def architectures(self, pool_key: str) -> list[str]:
        """The architectures of the instance types that a pool allows at the start."""
        provider = cluster_as_given(self.scenario)
        pool = provider.cluster.pools.get(pool_key.removeprefix("nodepool/"))
        if pool is None:
            return []
        table = provider.instance_types(pool)
        only = {name: Requirements.of([Requirement.one_of(ARCH, name)]) for name in ("amd64", "arm64")}
        return [name for name, wanted in only.items() if table.intersecting(pool.node_requirements & wanted)]


Proposer = Callable[[Case], Iterator[Proposal]]


def edit(description: str, key: str, path: str, value: Any) -> Proposal:
    return Proposal(description, {key: nested(path, value)})


def edit_pods(description: str, key: str, path: str, value: Any) -> Proposal:
    return edit(description, key, template_path(key) + path, value)
