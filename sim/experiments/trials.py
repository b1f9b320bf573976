"""What the experiments share: how the results of simulations compare."""

from collections.abc import Iterable

from sim.inputs.diagnostics import suggestion
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import FINDING_CODES, VERDICTS

SEVERITIES = ("low", "medium", "high")
"""From best to worst."""
_LUCK_CODES = (
    *("workload-down", "workload-short", "below-pdb", "work-lost", "skewed-spread"),
    *("churn", "missed-saving", "controller-timeout"),
)


def badness(summary: Json) -> int:
    """The rank of its verdict. 0 is converged."""
    return VERDICTS.index(summary["verdict"])


def severity(finding: Json) -> int:
    return SEVERITIES.index(finding["severity"])


def depends_on_luck(finding: Json) -> bool:
    """Whether findings of its code come and go with where pods happen to land, and when."""
    return finding["code"] in _LUCK_CODES


def require_finding_code(code: str, option: str) -> None:
    if code not in FINDING_CODES:
        raise InputError(f"no finding has this code{suggestion(code, FINDING_CODES)}", f"{option} {code}")


def related_findings(finding: Json, others: Iterable[Json]) -> list[Json]:
    """Those of the same code that bear on any of the same workloads or pools."""
    affected = set(finding["affected"])
    return [one for one in others if one["code"] == finding["code"] and affected & set(one["affected"])]
