"""The smallest scenario that still shows a finding.

Every candidate is judged as it would be written: its manifests are read back and simulated. Parts are removed by delta
debugging (objects, then fields, then replicas) until no single one can go.
"""

import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sim import inputs
from sim.analysis.findings import CODES
from sim.analysis.manifests import Manifest, as_yaml, manifest_of
from sim.analysis.manifests.fields import document
from sim.experiments.shrink import parts, written
from sim.experiments.shrink.anonymous import anonymized
from sim.experiments.trials import severity, summary_of
from sim.inputs.documents import WORKLOADS
from sim.inputs.notes import suggestion
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.pools import NodeClass
from sim.model.scenario import Scenario
from sim.model.workloads import Namespace

T = TypeVar("T")

_MOST_TRIALS = 1500
_MOST_SEEDS = 20
_ALWAYS_THERE = ("namespace/default", "namespace/kube-system")


@dataclass(frozen=True)
class Shrunk:
    manifests: list[Manifest]
    finding: Json
    verdict: str
    trials: int
    before: dict[str, int]

    def to_dict(self) -> Json:
        sizes = {"before": self.before, "after": _census(self.manifests)}
        return {"finding": self.finding, "verdict": self.verdict, "simulated": self.trials, **sizes}

    def as_yaml(self) -> str:
        about = f"`karpsim run` on this file is {self.verdict}, with {self.finding['code']}: {self.finding['message']}"
        comment = textwrap.wrap(ascii(about)[1:-1].replace("\\'", "'"), 118, break_on_hyphens=False)
        return "".join([*(f"# {line}\n" for line in comment), *as_yaml(self.manifests)])


def shrink(scenario: Scenario, code: str | None = None, *, anonymize: bool = False) -> Shrunk:
    """`code`: that of the finding to keep, if not the top one."""
    search = _Search(_chosen(scenario, code))
    search.start(scenario)
    before, size = _census(search.best), None
    while size != (size := len(repr(search.best))):
        search.drop_objects()
        search.drop_state()
        search.drop_fields()
        search.lower_counts()
    search.tidy()
    if anonymize:
        search.anonymize()
    return Shrunk(search.best, search.finding, search.verdict, search.trials, before)


def _chosen(scenario: Scenario, code: str | None) -> Json:
    if code not in (None, *CODES):
        raise InputError(f"no finding has this code{suggestion(code or '', CODES)}", f"--finding {code}")
    findings: list[Json] = summary_of(scenario)["findings"]
    for finding in findings:
        if code in (None, finding["code"]):
            return finding
    others = ", ".join(dict.fromkeys(finding["code"] for finding in findings))
    raise InputError(f"the run has no {code}, only {others}" if others else "the run has no finding to keep")


def _census(manifests: list[Manifest]) -> dict[str, int]:
    kinds = {parts.key_of(manifest): manifest["kind"] for manifest in parts.objects_in(manifests)}
    return dict(Counter(kind for kind in kinds.values() if kind != "Scenario"))


class _Search:
    def __init__(self, finding: Json) -> None:
        self.finding = finding
        self.verdict = ""
        self.best: list[Manifest] = []
        self.trials = 0
        self._subject: str | None = None

    def _shows(self, manifests: list[Manifest]) -> bool:
        """If they do, they become the best. A trap that hurt must not shrink into one that only might."""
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

    def _drop(self, items: Sequence[T], without: Callable[[list[Manifest], Collection[T]], list[Manifest]]) -> None:
        """Try each half, then each quarter, and so on down to single items."""
        whole, gone, left, size = self.best, list[T](), list(items), len(items)
        while size and self.trials < _MOST_TRIALS:
            chunks, left = [left[start : start + size] for start in range(0, len(left), size)], []
            for chunk in chunks:
                dropped = self.trials < _MOST_TRIALS and self._shows(without(whole, [*gone, *chunk]))
                (gone if dropped else left).extend(chunk)
            size = min(size, len(left)) // 2 if size > 1 and len(left) > 1 else int(size > 1 and bool(left))

    def drop_objects(self) -> None:
        """Most of a cluster is workloads that the finding does not name, so those are tried first, all at once."""
        named = {self.finding["subject"], self.finding["object"]}
        workloads = tuple(f"{kind.lower()}/" for kind in (*WORKLOADS, "Pod"))
        self._drop(
            [k for k in parts.removable(self.best) if k.startswith(workloads) and k not in named], parts.without_objects
        )
        self._drop(
            [k for k in parts.removable(self.best) if k not in named and not k.startswith(workloads)],
            parts.without_objects,
        )

    def drop_state(self) -> None:
        """A finding that needed a dump's nodes and pods may show without them once the rest of the dump has gone."""
        if any(one["kind"] == "Node" for one in self.best):
            self._shows(written.from_scratch(inputs.load(*self.best)))

    def drop_fields(self) -> None:
        for pattern in parts.PATTERNS:
            self._drop(parts.optional_fields(self.best, pattern), parts.without_fields)

    def lower_counts(self) -> None:
        for path in parts.counts(self.best):
            too_few, enough = 0, parts.at(self.best, path)
            while enough - too_few > 1 and self.trials < _MOST_TRIALS:
                middle = (too_few + enough) // 2
                shows = self._shows(parts.with_value(self.best, path, middle))
                too_few, enough = (too_few, middle) if shows else (middle, enough)

    def tidy(self) -> None:
        """A real cluster wants its namespaces and node classes, and knows no Scenario."""
        kinds = {"namespace": Namespace, "ec2nodeclass": NodeClass}
        lacking = (key.split("/") for key in parts.missing(self.best) if key not in _ALWAYS_THERE)
        whole = [*(manifest_of(kinds[kind](name)) for kind, name in lacking if kind in kinds), *self.best]
        if not self._shows([one for one in whole if one["kind"] != "Scenario"]):
            self._shows(whole)

    def anonymize(self) -> None:
        """Ties are drawn by name, so a finding that needs a certain tie may need another seed."""
        masked, self._subject = anonymized(self.best), None
        if self._shows(masked):
            return
        own = next((one for one in masked if one["kind"] == "Scenario"), document("karpsim/v1", "Scenario", "shrunk"))
        others = [one for one in masked if one is not own]
        seeded = (own | {"spec": own.get("spec", {}) | {"seed": seed}} for seed in range(2, _MOST_SEEDS))
        if not any(self._shows([*others, one]) for one in seeded):
            raise InputError(f"{self.finding['code']} does not show under other names; leave out --anonymize")
