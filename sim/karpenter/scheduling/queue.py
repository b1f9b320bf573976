"""The order in which the scheduler takes pods."""

from collections import deque
from collections.abc import Callable, Iterable
from operator import attrgetter

from sim.state.records import LivePod

QueueOrder = tuple[int, int, int, str]
queue_order: Callable[[LivePod], QueueOrder] = attrgetter("size_and_age")
"""The most CPU first, then the most memory, then the oldest."""


class PodQueue:
    """The pods that are still to be placed.

    A pod that fails goes to the back, because placing others may help it: it may have an affinity for one of them.
    """

    def __init__(self, pods: Iterable[LivePod]) -> None:
        self._pods = deque(sorted(pods, key=queue_order))
        self._length_at_push: dict[LivePod, int] = {}

    def __len__(self) -> int:
        return len(self._pods)

    def can_progress(self) -> bool:
        """False once the queue is empty, or has gone all the way round with no pod placed."""
        pods = self._pods
        return bool(pods) and self._length_at_push.get(pods[0]) != len(pods)

    def pop(self) -> LivePod:
        return self._pods.popleft()

    def push(self, pod: LivePod) -> None:
        self._pods.append(pod)
        self._length_at_push[pod] = len(self._pods)

    def note_progress(self) -> None:
        """Give every pod another turn, although none was placed."""
        self._length_at_push.clear()
