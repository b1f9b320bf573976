"""Counts of the work that the code did. They are no part of a run's digest."""

from dataclasses import dataclass


@dataclass(slots=True)
class Counters:
    domain_calls: int = 0
    domains_examined: int = 0
    interruption_polls: int = 0
    interruption_messages: int = 0
    interruption_examined: int = 0
    provisioning_passes: int = 0
    disruption_passes: int = 0
    simulations: int = 0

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
