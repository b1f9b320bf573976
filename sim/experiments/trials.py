"""What the experiments share: how a trial overrides settings, and how the results of two compare."""

from collections.abc import Iterable, Mapping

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


def with_overrides(settings: Mapping[str, object], overrides: Mapping[str, object]) -> dict[str, object]:
    """Values for `--set`. The overrides come last, so that they win over a setting for `nodepool/*`."""
    return {path: value for path, value in settings.items() if path not in overrides} | dict(overrides)


def verdict_rank(summary: Json) -> int:
    """0 is converged, and a worse verdict has a higher rank."""
    return VERDICTS.index(summary["verdict"])


def severity(finding: Json) -> int:
    return SEVERITIES.index(finding["severity"])


def depends_on_luck(finding: Json) -> bool:
    """Whether findings of its code come and go with where pods happen to land, and when."""
    return finding["code"] in _LUCK_CODES


def require_finding_code(code: str, option: str) -> None:
    if code not in FINDING_CODES:
        raise InputError(f"no finding has this code{suggestion(code, FINDING_CODES)}", f"{option} {code}")


def same_cause(one: Json, other: Json) -> bool:
    return all(one[part] == other[part] for part in ("cause", "object", "field"))


def related_findings(finding: Json, others: Iterable[Json]) -> list[Json]:
    """Those of the same code that bear on any of the same workloads or pools."""
    affected = set(finding["affected"])
    return [one for one in others if one["code"] == finding["code"] and affected & set(one["affected"])]
