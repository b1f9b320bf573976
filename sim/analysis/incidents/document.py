"""Incidents and the history of constraints, as a summary holds them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from sim.analysis.constraints.counts import Constraint, constraints_of
from sim.analysis.findings.blockers import Blockers
from sim.analysis.findings.observers.waits import PendingWaits
from sim.analysis.incidents.constraints import SpreadHistory, converged_at_ms
from sim.analysis.incidents.incident import Delay, Incident, WorkloadRecovery
from sim.analysis.incidents.periods import Period, length_ms, merged
from sim.analysis.incidents.recoveries import Recoveries
from sim.analysis.incidents.workloads import NEW_PODS
from sim.analysis.phrases import called, counted, listed, pools_called
from sim.analysis.summary import seconds
from sim.model.plain import Json
from sim.model.units import DOLLAR, HOUR
from sim.state.cluster import Cluster

_MOST_DELAYS = 5
_LEAST_SHARE_OF_A_RECOVERY = 0.05

_Group = dict[tuple[Delay, str], list[Period]]
"""The periods of some delays, each with the workload that it affected."""


class IncidentDocument:
    """Writes what the observers of a run have seen, once the cluster is at the run's end."""

    def __init__(self, cluster: Cluster, recoveries: Recoveries, spreads: SpreadHistory, waits: PendingWaits) -> None:
        self._cluster = cluster
        self._end_ms = cluster.now_ms
        self._recoveries = recoveries
        self._spreads = spreads
        self._waits = waits
        self._constraints = {(one.subject, one.index): one for one in constraints_of(cluster)}
        self._disturbed: defaultdict[str, list[tuple[int, Incident, WorkloadRecovery]]] = defaultdict(list)
        for number, incident in enumerate(recoveries.incidents):
            for workload, shortfall in incident.shortfalls.items():
                self._disturbed[workload.key].append((number, incident, shortfall))
        self._unsatisfiable: defaultdict[Constraint | None, list[Period]] = defaultdict(list)
        for wait in (wait for of_owner in waits.by_owner.values() for wait in of_owner):
            self._unsatisfiable[wait.cause.constraint].append((wait.from_ms, wait.to_ms or self._end_ms))

    def incidents(self, discount: float) -> list[Json]:
        return [self._incident(incident, discount) for incident in self._recoveries.incidents]

    def _incident(self, incident: Incident, discount: float) -> Json:
        return {
            "kind": incident.kind,
            "description": _description(incident),
            "atSeconds": seconds(incident.at_ms),
            "recoveredAfterSeconds": _after(incident.recovered_ms, incident),
            "nodes": len(incident.nodes),
            "workloads": [
                {
                    "workload": shortfall.workload.key,
                    "lowestReady": shortfall.lowest[0],
                    "desired": shortfall.lowest[1],
                    "shortSeconds": seconds(short_ms),
                    "downSeconds": seconds(down_ms),
                }
                for shortfall, short_ms, down_ms in incident.short_workloads(self._end_ms)
            ],
            "extraCost": round(incident.extra_spending(self._cluster) * (1 - discount) / HOUR / DOLLAR, 4) or 0,
            "heldBy": self._held_by(incident),
        }

    def _held_by(self, incident: Incident) -> list[Json]:
        """What still blocks the incident comes first, and then what delayed it for the longest."""
        groups: defaultdict[str, _Group] = defaultdict(lambda: defaultdict(list))
        for delay, workload, period in self._delays(incident):
            name = (delay.object + delay.field or delay.message) if delay.cause == "blocked-drift" else delay.cause
            groups[name][delay, workload].append(period)
        startup = groups.pop(NEW_PODS.cause, None)
        found = [self._delay(incident, group) for group in groups.values()]
        if startup:  # some pod is nearly always starting, so it counts only while nothing else was a delay
            alone_ms = length_ms(_periods_of(startup, *groups.values())) - length_ms(_periods_of(*groups.values()))
            found.append(self._delay(incident, startup) | {"seconds": seconds(alone_ms)})
        found.sort(key=lambda one: (not one["ongoing"], -one["seconds"]))
        least = _LEAST_SHARE_OF_A_RECOVERY * seconds(incident.end_ms(self._cluster) - incident.at_ms)
        return [one for one in found if one["ongoing"] or one["seconds"] > least][:_MOST_DELAYS]

    def _delays(self, incident: Incident) -> Iterator[tuple[Delay, str, Period]]:
        """Each delay with its period, and with the workload whose pods it kept pending, if it did."""
        for delay, periods in incident.delays.items():
            yield from ((delay, "", period) for period in periods)
        for subject, delay, since_ms in self._recoveries.blocks_of(incident):
            yield self._explained(subject, delay), "", (since_ms, self._end_ms)
        for workload, shortfall in incident.shortfalls.items():
            to_ms = self._end_ms if shortfall.recovered_ms is None else shortfall.recovered_ms
            for wait in self._waits.by_owner.get((workload.spec and workload.spec.parent) or workload.key, ()):
                from_ms, cause = max(wait.from_ms, incident.at_ms), wait.cause
                if overlap_ms := wait.overlap_ms(from_ms, to_ms):
                    delay = Delay(cause.kind, cause.text, cause.object, cause.field)
                    yield delay, wait.owner, (from_ms, from_ms + overlap_ms)

    def _explained(self, subject: str, delay: Delay) -> Delay:
        """For a drift that is still blocked, the root cause takes the place of Karpenter's own words."""
        node = self._cluster.nodes.by_id.get(subject)
        if delay.cause != "blocked-drift" or node is None:
            return delay
        with self._cluster.nodes.watched_briefly():
            cause = self._blockers.of_drift(node).cause
        return Delay(delay.cause, cause.text, cause.object, cause.field) if cause.advice else delay

    @cached_property
    def _blockers(self) -> Blockers:
        return self._waits.blockers_of(self._cluster)

    def _delay(self, incident: Incident, group: _Group) -> Json:
        """Delays with one kind of cause are told by the one that ended last, or else lasted the longest.

        The workloads are those that waited at least half as long as that one.
        """
        periods = _periods_of(group)
        ranked = sorted(group, key=lambda key: (-max(to_ms for _, to_ms in group[key]), -length_ms(group[key])))
        long = [key[1] for key in ranked if 2 * length_ms(group[key]) >= length_ms(group[ranked[0]])]
        return ranked[0][0]._asdict() | {
            "seconds": seconds(length_ms(periods)),
            "ongoing": incident.recovered_ms is None and any(to_ms == self._end_ms for _, to_ms in periods),
            "workloads": list(dict.fromkeys(filter(None, long))),
        }

    def constraint(self, entry: Json) -> Json:
        """An entry of a summary's `constraints`, with its history."""
        constraint = self._constraints.get((entry["subject"], entry["index"]))
        if constraint is None:  # an earlier release may have listed it
            return entry
        skewed = self._spreads.skewed(constraint, len(entry["counts"]))
        unsatisfiable = merged(self._unsatisfiable.get(constraint, ()))
        if entry["status"] == "unsatisfiable":
            unsatisfiable += self._blocked_pods_of(entry["subject"])
        unmet = merged([*skewed.until(self._end_ms), *unsatisfiable])
        never_met = skewed.since_ms is not None or entry["status"] == "unsatisfiable"
        return entry | {
            "skewedSeconds": seconds(length_ms(skewed.until(self._end_ms))),
            "unsatisfiableSeconds": seconds(length_ms(unsatisfiable)),
            "convergence": [
                {
                    "incident": number,
                    "convergedAfterSeconds": _after(converged_at_ms(unmet, one, incident.at_ms, never_met), incident),
                }
                for number, incident, one in self._disturbed.get(entry["subject"], ())
            ],
        }

    def _blocked_pods_of(self, subject: str) -> Iterator[Period]:
        """Since when a workload's pods have been pending, or on drifted nodes that cannot be replaced."""
        workload = self._cluster.workloads.get(subject)
        for pod in workload.pods.values() if workload else ():
            if pod.key in self._cluster.unbound:
                yield max(0, pod.spec.created_ms), self._end_ms
            elif pod.node and pod.node.drift_block and pod.node.claim and pod.node.claim.drifted_ms is not None:
                yield max(0, pod.node.claim.drifted_ms), self._end_ms


def _periods_of(*groups: _Group) -> list[Period]:
    return [period for group in groups for periods in group.values() for period in periods]


def _after(at_ms: int | None, incident: Incident) -> float | None:
    return None if at_ms is None else seconds(at_ms - incident.at_ms)


def _description(incident: Incident) -> str:
    nodes = counted(len(incident.nodes), "node")
    whose = f"{nodes} of {pools_called(incident.pools)}" if incident.pools else nodes
    match incident.kind:
        case "outage":
            return f"outage of {incident.subject}" + (f", which stopped {nodes}" if incident.nodes else "")
        case "rollout":
            return f"rollout of {called(incident.subject)}"
        case "scale-up":
            names = listed((called(key) for key, _ in incident.added_pods.most_common()), most=2)
            return f"scale-up of {names} by {counted(incident.added_pods.total(), 'pod')}"
    return f"{incident.kind.removeprefix('node-')} of {whose}"
