"""The smallest scenario that still shows a finding.

Every candidate is judged as it would be written: its manifests are read back and simulated. Parts are removed by delta
debugging (objects, then fields, then replicas) until no single one can go.
"""

import textwrap
from collections import Counter
from dataclasses import dataclass

from sim.experiments.shrink import parts
from sim.experiments.shrink.search import ShrinkSearch
from sim.experiments.trials import require_finding_code
from sim.export import Manifest, as_yaml
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import Scenario
from sim.runner import summary_of


@dataclass(frozen=True)
class ShrinkResult:
    """The smallest manifests that were found, with the finding and the verdict that they give."""

    manifests: list[Manifest]
    finding: Json
    verdict: str
    trials: int
    before: dict[str, int]

    def to_dict(self) -> Json:
        sizes = {"before": self.before, "after": _object_counts(self.manifests)}
        return {"finding": self.finding, "verdict": self.verdict, "simulated": self.trials, **sizes}

    def as_yaml(self) -> str:
        about = f"`karpsim run` on this file is {self.verdict}, with {self.finding['code']}: {self.finding['message']}"
        printable = about.encode("unicode_escape").decode()  # so that no name can end the comment with a line break
        comment = textwrap.wrap(printable, 118, break_on_hyphens=False)
        return "".join([*(f"# {line}\n" for line in comment), *as_yaml(self.manifests)])


def shrink(scenario: Scenario, code: str | None = None, *, anonymize: bool = False) -> ShrinkResult:
    """`code` names the finding to keep. The default is the top one."""
    search = ShrinkSearch(_chosen(scenario, code))
    search.start(scenario)
    before = _object_counts(search.best)
    search.reduce()
    search.tidy()
    if anonymize:
        search.anonymize()
    return ShrinkResult(search.best, search.finding, search.verdict, search.trials, before)


def _chosen(scenario: Scenario, code: str | None) -> Json:
    if code is not None:
        require_finding_code(code, "--finding")
    findings: list[Json] = summary_of(scenario)["findings"]
    for finding in findings:
        if code in (None, finding["code"]):
            return finding
    others = ", ".join(dict.fromkeys(finding["code"] for finding in findings))
    raise InputError(f"the run has no {code}, only {others}" if others else "the run has no finding to keep")


def _object_counts(manifests: list[Manifest]) -> dict[str, int]:
    kinds = {parts.key_of(manifest): manifest["kind"] for manifest in parts.objects_in(manifests)}
    return dict(Counter(kind for kind in kinds.values() if kind != "Scenario"))
