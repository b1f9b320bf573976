"""The steps of shrinking. Each tries smaller manifests, and keeps those that still show the finding."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from sim import inputs
from sim.experiments.shrink import parts, paths, written
from sim.experiments.shrink.anonymous import anonymized
from sim.experiments.trials import severity
from sim.export import Manifest, manifest_of
from sim.export.fields import document
from sim.inputs.documents import WORKLOADS
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.pools import NodeClass
from sim.model.scenario import Scenario
from sim.model.workloads import Namespace
from sim.runner import summary_of

T = TypeVar("T")

_MOST_TRIALS = 1500
_MOST_SEEDS = 20
_ALWAYS_THERE = ("namespace/default", "namespace/kube-system")


def _is_workload(key: str) -> bool:
    return key.startswith(tuple(f"{kind.lower()}/" for kind in (*WORKLOADS, "Pod")))


class ShrinkSearch:
    """The search for smaller manifests. `best` holds the smallest so far that still show the finding."""

    def __init__(self, finding: Json) -> None:
        self.finding = finding
        self.verdict = ""
        self.best: list[Manifest] = []
        self.trials = 0
        self._subject: str | None = None

    @property
    def _may_go_on(self) -> bool:
        return self.trials < _MOST_TRIALS

    def _shows(self, manifests: list[Manifest]) -> bool:
        """If they show the finding, they become the best. Its severity must not fall on the way."""
        if not any(one["kind"] == "NodePool" for one in parts.objects_in(manifests)):
            return False  # the reader would make one up, and a real cluster would not
        self.trials += 1
        try:
            summary = summary_of(inputs.load(*manifests))
        except InputError:
            return False
        for found in summary["findings"]:
            alike = all(found[part] == self.finding[part] for part in ("code", "cause"))
            if alike and severity(found) >= severity(self.finding) and self._subject in (None, *found["affected"]):
                self.best, self.finding, self.verdict = manifests, found, summary["verdict"]
                return True
        return False

    def start(self, scenario: Scenario) -> None:
        if not any(map(self._shows, written.ways_to_write(scenario))):
            raise InputError(f"{self.finding['code']} does not show once the scenario is written as plain manifests")
        self._subject = self.finding["subject"]

    def reduce(self) -> None:
        """One removal can allow another, so the steps repeat until a round leaves the size as it was."""
        while True:
            size = len(repr(self.best))
            self._drop_objects()
            self._drop_state()
            self._drop_fields()
            self._lower_counts()
            if len(repr(self.best)) == size:
                return

    def _drop(self, items: Sequence[T], without: Callable[[list[Manifest], Collection[T]], list[Manifest]]) -> None:
        """Try each half, then each quarter, and so on down to single items."""
        whole = self.best
        gone: list[T] = []
        left, size = list(items), len(items)
        while left and self._may_go_on:
            chunks = [left[start : start + size] for start in range(0, len(left), size)]
            left = []
            for chunk in chunks:
                if self._may_go_on and self._shows(without(whole, [*gone, *chunk])):
                    gone += chunk
                else:
                    left += chunk
            if size == 1:
                break
            size = max(1, min(size, len(left)) // 2)

    def _drop_objects(self) -> None:
        """Most of a cluster is workloads that the finding does not name, so those are tried first, all at once."""
        named = {self.finding["subject"], self.finding["object"]}
        for workloads in (True, False):
            keys = [key for key in parts.removable(self.best) if key not in named and _is_workload(key) == workloads]
            self._drop(keys, parts.without_objects)

    def _drop_state(self) -> None:
        """A finding that needed a dump's nodes and pods may show without them once the rest of the dump has gone."""
        if any(one["kind"] == "Node" for one in self.best):
            self._shows(written.from_scratch(inputs.load(*self.best)))

    def _drop_fields(self) -> None:
        for pattern in parts.PATTERNS:
            self._drop(parts.optional_fields(self.best, pattern), paths.without_fields)

    def _lower_counts(self) -> None:
        for path in parts.counts(self.best):
            too_few, enough = 0, paths.at(self.best, path)
            while enough - too_few > 1 and self._may_go_on:
                middle = (too_few + enough) // 2
                if self._shows(paths.with_value(self.best, path, middle)):
                    enough = middle
                else:
                    too_few = middle

    def tidy(self) -> None:
        """A real cluster wants its namespaces and node classes, and knows no Scenario."""
        kinds = {"namespace": Namespace, "ec2nodeclass": NodeClass}
        lacking = (key.split("/") for key in parts.missing(self.best) if key not in _ALWAYS_THERE)
        whole = [*(manifest_of(kinds[kind](name)) for kind, name in lacking if kind in kinds), *self.best]
        if not self._shows([one for one in whole if one["kind"] != "Scenario"]):
            self._shows(whole)

    def anonymize(self) -> None:
        """Ties are drawn by name, so a finding that needs a certain tie may need another seed."""
        masked = anonymized(self.best)
        self._subject = None  # it has another name now
        if self._shows(masked):
            return
        own = next((one for one in masked if one["kind"] == "Scenario"), document("karpsim/v1", "Scenario", "shrunk"))
        others = [one for one in masked if one is not own]
        seeded = (own | {"spec": own.get("spec", {}) | {"seed": seed}} for seed in range(2, _MOST_SEEDS))
        if not any(self._shows([*others, one]) for one in seeded):
            raise InputError(f"{self.finding['code']} does not show under other names; leave out --anonymize")
