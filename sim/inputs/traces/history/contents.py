"""Keeps track of what each recording adds to the history, so that one which adds nothing usable is refused."""

from dataclasses import dataclass, field

from sim.inputs.diagnostics import some_of
from sim.inputs.traces import facts
from sim.inputs.traces.context import ReadContext
from sim.inputs.traces.history.base_cluster import BaseCluster


@dataclass
class RecordingContents:
    """What one recording has added to the history."""

    context: ReadContext
    kinds: set[type[facts.Fact]] = field(default_factory=set)
    workloads: set[str] = field(default_factory=set)
    names_instances: bool = False
    places: set[str] = field(default_factory=set)
    """The zones of its prices, and the regions of the advisor's figures."""

    def add(self, fact: facts.AnyFact) -> None:
        self.kinds.add(type(fact))
        match fact:
            case facts.WorkloadSeen():
                self.workloads.add(fact.key)
            case facts.LoadSeen():
                self.workloads.add(fact.subject.removeprefix("/"))
            case facts.NodeSeen():
                self.names_instances |= bool(fact.instance)
            case facts.PriceSeen(zone=place) | facts.Advice(region=place):
                self.places.add(place)

    def require_replayed(self, base: BaseCluster, replayed: set[str]) -> None:
        """Refuses a recording of which nothing matches the rest of the input."""
        if self.workloads and facts.PodSeen not in self.kinds and not self.workloads & (replayed | base.on_fargate):
            names = some_of(sorted(self.workloads))
            raise self.context.nothing_replayed(f"the input has none of its workloads ({names}): add a dump")
        if self.places and base.zones and not any(zone.startswith(tuple(self.places)) for zone in base.zones):
            places, zones = some_of(sorted(self.places)), some_of(base.zones)
            raise self.context.nothing_replayed(
                f"it is for {places}, and the run is in {zones}: fetch it with --region, or set cloud.zones"
            )
