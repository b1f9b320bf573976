"""Works out a workload's replicas and rollouts from its pods, for a history that lacks the workload itself."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import get_args

from msgspec.structs import replace

from sim.inputs.kinds.revisions import PER_POD_LABELS
from sim.inputs.traces.facts import WorkloadSeen
from sim.inputs.traces.history.pods import RecordedPod
from sim.model.pods import PodShape
from sim.model.units import FOREVER, MINUTE, SECOND
from sim.model.values import Labels
from sim.model.workload_kinds import traits_of
from sim.model.workloads import Kind, UpdateStrategy, Workload

KINDS: dict[str, Kind] = {kind.lower(): kind for kind in get_args(Kind) if traits_of(kind).has_replicas}
_SETTLED_MS = 10 * SECOND
"""A controller replaces a pod well within this, so a count that lasts no longer was never wanted."""
_LONGEST_ROLLOUT_MS = 30 * MINUTE


def derived(key: str, pods: list[RecordedPod], shapes: Mapping[str, PodShape], first_ms: int) -> list[WorkloadSeen]:
    return sorted([*_rollouts(key, pods, shapes), *_counts(key, pods, first_ms)], key=lambda seen: seen.at_ms)


def _rollouts(key: str, pods: list[RecordedPod], shapes: Mapping[str, PodShape]) -> Iterator[WorkloadSeen]:
    """A rollout begins with a pod of a revision that has no other. Old revisions can get pods too while it lasts."""
    kind, _, name = key.partition("/")
    rollout = (
        UpdateStrategy(max_surge=0, max_unavailable=1) if traits_of(KINDS[kind]).stable_names else UpdateStrategy()
    )
    newest, last_end_ms = None, dict[str, int]()
    for pod in pods:
        if pod.revision != newest and last_end_ms.get(pod.revision, -FOREVER) < pod.start_ms:
            shape = shapes[pod.shape]
            labels = Labels({label: value for label, value in shape.labels.items() if label not in PER_POD_LABELS})
            workload = Workload(name, KINDS[kind], replace(shape, labels=labels), pod.revision or "1", rollout=rollout)
            yield WorkloadSeen(pod.start_ms, key, workload=workload, rolled=newest is not None)
            newest = pod.revision
        last_end_ms[pod.revision] = max(pod.end_ms, last_end_ms.get(pod.revision, 0))


def _counts(key: str, pods: list[RecordedPod], first_ms: int) -> Iterator[WorkloadSeen]:
    """Each count that lasts, outside a rollout's surge, from when the pods began to move towards it."""
    settled_ms = max(_SETTLED_MS, 2 * pods[0].blur_ms)
    wanted, moved_ms = 0, None
    for (at_ms, count, is_rolling), (next_ms, _, _) in pairwise([*_levels(pods), (FOREVER, 0, False)]):
        moved_ms = at_ms if moved_ms is None else moved_ms
        opens = at_ms <= first_ms < next_ms
        if opens or next_ms - at_ms > (_LONGEST_ROLLOUT_MS if is_rolling else settled_ms):
            if count != wanted:
                yield WorkloadSeen(max(moved_ms, at_ms - settled_ms), key, count, replicas_before=wanted)
            wanted, moved_ms = count, None


def _levels(pods: list[RecordedPod]) -> Iterator[tuple[int, int, bool]]:
    """At each change: the time, the number of pods, and whether they are of several revisions."""
    steps = [(pod.start_ms, pod.revision, 1) for pod in pods]
    steps += [(max(pod.start_ms, pod.end_ms), pod.revision, -1) for pod in pods if pod.end_ms < FOREVER]
    counts, previous = Counter[str](), None
    for at_ms, changes in groupby(sorted(steps), key=lambda step: step[0]):
        for _, revision, change in changes:
            counts[revision] += change
        counts = +counts  # drops the revisions that have no pod left
        level = counts.total(), len(counts) > 1
        if level != previous:
            yield at_ms, *level
        previous = level
