"""What the experiments share: how the results of simulations compare."""

from sim.analysis.findings import CODES
from sim.inputs.diagnostics import suggestion
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import VERDICTS

SEVERITIES = ("low", "medium", "high")
"""Both from best to worst."""


def badness(summary: Json) -> int:
    """The rank of its verdict. 0 is converged."""
    return VERDICTS.index(summary["verdict"])


def severity(finding: Json) -> int:
    return SEVERITIES.index(finding["severity"])


def require_finding_code(code: str, option: str) -> None:
    if code not in CODES:
        raise InputError(f"no finding has this code{suggestion(code, CODES)}", f"{option} {code}")


def related_findings(finding: Json, summary: Json) -> list[Json]:
    """The summary's findings of the same code that bear on any of the same workloads or pools."""
    affected = set(finding["affected"])
    return [one for one in summary["findings"] if one["code"] == finding["code"] and affected & set(one["affected"])]
