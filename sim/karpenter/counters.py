"""Counts of the work that the deciders did."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Counters:
    """Lookups, passes and compute time. Accelerators change them, so they are not part of a run's digest."""

    domain_calls: int = 0
    domains_examined: int = 0
    interruption_polls: int = 0
    interruption_messages: int = 0
    interruption_examined: int = 0
    provisioning_passes: int = 0
    disruption_passes: int = 0
    simulations: int = 0
    longest_ms: dict[str, int] = field(default_factory=dict)
    """The most virtual time that one solve or search took, by controller."""
    timeouts: dict[str, int] = field(default_factory=dict)

    def note_time(self, controller: str, spent_ms: int, *, timed_out: bool) -> None:
        self.longest_ms[controller] = max(spent_ms, self.longest_ms.get(controller, 0))
        self.timeouts[controller] = self.timeouts.get(controller, 0) + timed_out

    def to_dict(self) -> dict[str, dict[str, int]]:
        return {
            "domain": {"calls": self.domain_calls, "examined": self.domains_examined},
            "interruption": {
                "polls": self.interruption_polls,
                "messages": self.interruption_messages,
                "examined": self.interruption_examined,
            },
            "passes": {
                "provisioning": self.provisioning_passes,
                "disruption": self.disruption_passes,
                "simulations": self.simulations,
            },
        }
