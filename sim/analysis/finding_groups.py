"""Shortens a summary's findings for a reader: one finding for each cause, and minor findings set apart.

Nothing is lost, and experiments that compare runs read the findings before this step.
"""

from collections import defaultdict
from collections.abc import Iterable

from sim.analysis.phrases import HOURS_A_MONTH, called, counted, listed
from sim.model.plain import Json

_ALWAYS_SHOWN = 3
"""Minor findings make up this number, since there is room for them while little else is wrong."""
_MOST_SHOWN = 15
"""Past this many, a finding of low severity counts as minor, whatever it is about."""
_LEAST_A_MONTH = 10
"""In dollars. A missed saving or lost work below this is minor."""
_SLIGHT_CODES = ("skewed-spread", "workload-down")
"""At low severity, these are a skew that the spread permits, and the planned restart of a single replica."""
_MONEY_CODES = ("missed-saving", "work-lost")
_DISTINGUISHING_FACTS = ("label", "keys", "taints", "resource", "hostPort", "domains", "featureGate", "lack", "driver")
"""Causes of one kind are different causes if they differ in any of these."""


def condensed(summary: Json) -> Json:
    """The summary with its findings merged by cause, and with `minorFindings`. No advice is proved yet."""
    merged = [finding | {"proved": False, "proof": None} for finding in merged_by_cause(summary["findings"])]
    major = [finding for finding in merged if not _is_minor(finding)]
    shown = [one for rank, one in enumerate(major) if rank < _MOST_SHOWN or one["severity"] != "low"]
    shown += [finding for finding in merged if finding not in shown][: max(0, _ALWAYS_SHOWN - len(shown))]
    return summary | {
        "findings": [finding for finding in merged if finding in shown],
        "minorFindings": [finding for finding in merged if finding not in shown],
    }


def merged_by_cause(findings: Iterable[Json]) -> list[Json]:
    """Each group takes the place of its worst finding. The findings must be in order, the worst first."""
    groups: defaultdict[tuple[str, str, str], list[Json]] = defaultdict(list)
    for finding in findings:
        facts = repr([finding["evidence"].get(name) for name in _DISTINGUISHING_FACTS])
        groups[finding["code"], finding["cause"], facts].append(finding)
    return [_merged(group) if len(group) > 1 else group[0] for group in groups.values()]


def occurrences_of(finding: Json) -> list[Json]:
    """The findings that were merged into this one, or else itself."""
    return list(finding.get("occurrences") or [finding])


def every_finding(summary: Json) -> list[Json]:
    """The findings of a summary as they were before it was condensed, although not in order."""
    shown = (*summary.get("findings", ()), *summary.get("minorFindings", ()))
    return [one for finding in shown for one in occurrences_of(finding)]


def _merged(group: list[Json]) -> Json:
    worst = group[0]
    return worst | {
        "message": f"{worst['message']} {_the_others(worst, group[1:])}",
        "dollarsPerHour": round(sum(one["dollarsPerHour"] for one in group), 4),
        "size": round(sum(one["size"] for one in group), 4),
        "affected": list(dict.fromkeys(key for one in group for key in one["affected"])),
        "occurrences": group,
    }


def _the_others(worst: Json, others: list[Json]) -> str:
    """A finding that already lists several workloads gets a total, and not a second list."""
    suffering = {key: None for one in others for key in one["affected"] if key not in worst["affected"]}
    blamed = [one["object"] for one in others if one["object"] not in (worst["object"], *one["affected"])]
    if not suffering:
        whom = f"shows {counted(len(others), 'more time')}"
    elif worst["affected"][1:]:
        whom = f"affects {len(worst['affected']) + len(suffering):,} in all"
    else:
        whom = f"also affects {listed(map(called, suffering))}"
    return f"The same cause {whom}{f', and lies in {listed(map(called, blamed), most=2)} too' if blamed else ''}."


def _is_minor(finding: Json) -> bool:
    if finding["code"] in _MONEY_CODES:
        return bool(finding["dollarsPerHour"] * HOURS_A_MONTH < _LEAST_A_MONTH)
    return finding["severity"] == "low" and finding["code"] in _SLIGHT_CODES
