"""What the experiments share: a simulation that is not stored, and how its results compare."""

from sim.analysis.summary import summarized_run
from sim.model.plain import Json
from sim.model.scenario import Scenario

VERDICTS = ("converged", "unsettled", "stuck", "oscillating")
SEVERITIES = ("low", "medium", "high")
"""Both from best to worst."""


def summary_of(scenario: Scenario) -> Json:
    return summarized_run(scenario, lambda _: None)[0]


def badness(summary: Json) -> int:
    return VERDICTS.index(summary["verdict"])


def severity(finding: Json) -> int:
    return SEVERITIES.index(finding["severity"])


def akin(finding: Json, summary: Json) -> list[Json]:
    """The summary's findings of the same code that bear on any of the same workloads or pools."""
    affected = set(finding["affected"])
    return [one for one in summary["findings"] if one["code"] == finding["code"] and affected & set(one["affected"])]
