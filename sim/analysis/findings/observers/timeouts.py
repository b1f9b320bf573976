"""Provisioning and consolidation passes that hit Karpenter's timeouts."""

from collections import defaultdict
from collections.abc import Iterator

from sim.analysis.findings.finding import Cause, Finding, Impact
from sim.analysis.phrases import counted
from sim.model.units import SECOND, format_duration
from sim.state.cluster import Cluster
from sim.state.events import ControllerTimedOut

_GENERAL_ADVICE = "Narrow the pools' instance types, drop preferred affinities and spreads, or give Karpenter more CPU."
_LIMITS = {
    "provisioning": ("a provisioning solve", "pod", "which wait for a later pass", "Create pods in smaller batches."),
    "multi-node": ("multi-node consolidation", "set", "so some merges are missed", "Lower the Underutilized budget."),
    "single-node": (
        "single-node consolidation",
        "node",
        "which may never be tried, because each pass starts from the top",
        "Lengthen consolidateAfter, so that fewer nodes are candidates.",
    ),
}
"""For each controller: what timed out, what it works through, what follows, and what helps."""


class Timeouts:
    """Records when each of Karpenter's controllers timed out."""

    def __init__(self) -> None:
        self._streaks: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        """When each streak of timeouts began, and how much was left untried."""

    def note(self, cluster: Cluster, event: ControllerTimedOut) -> None:
        self._streaks[event.controller].append((cluster.now_ms, event.untried))

    def findings(self) -> Iterator[Finding]:
        for controller, streaks in self._streaks.items():
            what, unit, outcome, advice = _LIMITS[controller]
            subject = f"controller/{controller}"
            first_ms, untried = streaks[0][0], max(untried for _, untried in streaks)
            text = f"{what} hit Karpenter's timeout with up to {counted(untried, unit)} untried, {outcome}"
            cause = Cause("time-out", subject, "", text, f"{advice} {_GENERAL_ADVICE}")
            message = (
                f"At {format_duration(first_ms)}, {text}. The run had {counted(len(streaks), 'streak')} of such "
                "timeouts."
            )
            evidence = {"atSeconds": first_ms / SECOND, "untried": untried}
            yield Finding(
                "controller-timeout", subject, Impact.TIMED_OUT, cause, message, len(streaks), evidence=evidence
            )
