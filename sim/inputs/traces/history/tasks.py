"""Pods that have no replicas to follow, such as a Job's or an operator's: each is replayed from start to end."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sim.inputs.kinds.owners import is_live
from sim.inputs.traces.facts import Life
from sim.inputs.traces.formats.objects import FROM_JOB, job_owner
from sim.inputs.traces.history.base_cluster import BaseCluster, Period
from sim.inputs.traces.history.pods import RecordedPod, replacement_chains
from sim.inputs.traces.pod_lifetimes import PodLifetimes
from sim.model.pods import Pod
from sim.model.timeline import AnyAction, Apply, Arrive
from sim.model.units import FOREVER
from sim.model.workloads import Workload


class Tasks:
    """The recorded pods that are replayed one by one, and the objects of the input that they replace."""

    def __init__(self, base: BaseCluster, period: Period, name: str, dropped: Counter[str]) -> None:
        self._base = base
        self._period = period
        self._lifetimes = PodLifetimes(name, dropped)
        self._given = {pod.key: is_live(pod) for pod in base.initial.pods}
        """For each pod of the input, whether it is live."""
        self._members: dict[str, str] = {}
        """For each pod of the input that the history has too, its member."""
        self._without_recorded_pods: set[str] = set()
        self._adopted: dict[str, Arrive] = {}
        self.owners: set[str] = set()

    def add(self, owner: str, pods: list[RecordedPod]) -> None:
        real = [pod for pod in pods if pod.revision != FROM_JOB]
        if not any(pod.recorded for pod in real):
            real = [pod for pod in pods if pod.revision == FROM_JOB]
            self._without_recorded_pods.add(owner)
        self.owners.add(owner)
        if owner in self._base.edited:
            what = "a change of times or requests" if pods[0].is_from_metrics else "the change"
            sentence = f"its pods are replayed as recorded, so {what} does not apply to"
            self._base.notes.warnings.add(sentence, owner)
        names: set[str] = set()
        for chain in replacement_chains(real):
            first, end_ms = chain[0], chain[-1].end_ms
            member = f"{first.key}-{first.start_ms}" if first.key in names else first.key
            names.add(first.key)
            self._members |= {pod.key: member for pod in chain if pod.key in self._given}
            self._lifetimes.add(Life(member, owner, first.shape, first.start_ms, end_ms if end_ms < FOREVER else None))

    def replaces_workload(self, key: str) -> bool:
        return top_owner(key) in self.owners

    def replaces_pod(self, pod: Pod) -> bool:
        return pod.key in self._members or bool(pod.owner and top_owner(pod.owner) in self._without_recorded_pods)

    def actions(self) -> Iterator[AnyAction]:
        """A pod that is wanted at the start, and that the input has already, stays on its node."""
        there = {member for key, member in self._members.items() if self._given[key]}
        for action in self._lifetimes.actions(self._period.window):
            if isinstance(action, Arrive) and not action.at_ms and action.member in there:
                self._adopted[action.member] = action
            else:
                yield action

    def without_replaced(self, initial: Apply) -> Apply:
        """The input without the Jobs, CronJobs and pods that the actions replace. Call it after `actions`."""
        objects = [o for o in initial.objects if not (isinstance(o, Workload) and self.replaces_workload(o.key))]
        return replace(initial, objects=tuple(objects), pods=tuple(filter(None, map(self._kept, initial.pods))))

    def _kept(self, pod: Pod) -> Pod | None:
        if pod.key not in self._members:
            return None if self.replaces_pod(pod) else pod
        arrival = self._adopted.pop(self._members[pod.key], None) if is_live(pod) else None
        if arrival is None:
            return None
        return replace(pod, member=arrival.member, owner=arrival.owner, shape=arrival.shape, revision="")


def top_owner(key: str) -> str:
    """A history knows a CronJob's Jobs by that CronJob."""
    kind, _, name = key.partition("/")
    return job_owner(*name.split("/", 1)) if kind == "job" else key
