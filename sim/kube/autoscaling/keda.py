"""What KEDA decides by itself: whether a cron trigger is on, when to go to and from zero, and how many Jobs to make."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sim.model.autoscalers import Autoscaler, CronWindow, Keda, Metric
from sim.model.cron import parse_cron, time_zone
from sim.model.units import FOREVER


class CronState(NamedTuple):
    """Whether a cron trigger is on, and the calendar time until which that holds."""

    is_on: bool
    until_ms: int


def cron_state(window: CronWindow, epoch_ms: int) -> CronState:
    """It is on if its next end comes before its next start."""
    zone = time_zone(window.time_zone)
    start_ms, end_ms = (parse_cron(text).next_after(epoch_ms, zone) or FOREVER for text in (window.start, window.end))
    return CronState(end_ms < start_ms, min(start_ms, end_ms))


def activated_replicas(autoscaler: Autoscaler, keda: Keda, current: int) -> int:
    """The replicas that KEDA sets while a trigger is active. Beyond them, its HPA takes over."""
    is_idle = not current or (keda.idle_replicas is not None and current < autoscaler.min_replicas)
    return max(1, autoscaler.min_replicas) if is_idle and autoscaler.rules.up.select != "Disabled" else current


def deactivated_replicas(autoscaler: Autoscaler, keda: Keda, current: int) -> int:
    """The replicas that KEDA sets once no trigger has been active for the cool-down period."""
    if keda.idle_replicas is not None:
        return min(current, keda.idle_replicas)
    return max(current, autoscaler.min_replicas) if autoscaler.min_replicas else 0


def jobs_to_create(
    autoscaler: Autoscaler, keda: Keda, amounts: Sequence[tuple[Metric, int]], running: int, pending: int
) -> int:
    """For a ScaledJob. `running` counts its unfinished Jobs, of which `pending` have no running pod yet."""
    least = min(autoscaler.min_replicas, autoscaler.max_replicas)
    if running < least:
        return least - running
    most = _most_for_queues(autoscaler)
    queues = [(length, min(most, jobs)) for length, jobs in _active_queues(amounts)]
    if not queues:
        return 0
    length, wanted = map(math.ceil, _combined(queues, keda))
    room = _room(keda, min(wanted, most), most, running - least, pending)
    return max(0, room if keda.strategy == "eager" else min(room, length))


def wants_more_jobs(autoscaler: Autoscaler, keda: Keda, amounts: Sequence[tuple[Metric, int]]) -> bool:
    """Whether a ScaledJob's queues ask for more Jobs than its maxReplicaCount leaves them."""
    queues = _active_queues(amounts)
    return bool(queues) and _combined(queues, keda)[1] > _most_for_queues(autoscaler)


def _most_for_queues(autoscaler: Autoscaler) -> int:
    """The Jobs of the minimum run beside those for the queues."""
    least, most = autoscaler.min_replicas, autoscaler.max_replicas
    return most - least if least <= most else most


def _active_queues(amounts: Sequence[tuple[Metric, int]]) -> list[tuple[float, float]]:
    """Each queue is its length, and the Jobs that it asks for."""
    return [(amount / 1000, amount / one.target) for one, amount in amounts if amount > one.activation]


def _combined(queues: list[tuple[float, float]], keda: Keda) -> tuple[float, float]:
    if keda.combination in ("max", "min"):
        return (max if keda.combination == "max" else min)(queues, key=lambda queue: queue[0])
    divisor = len(queues) if keda.combination == "avg" else 1
    return sum(length for length, _ in queues) / divisor, sum(jobs for _, jobs in queues) / divisor


def _room(keda: Keda, wanted: int, most: int, running: int, pending: int) -> int:
    match keda.strategy:
        case "custom":
            return min(most, wanted - keda.queue_deduction - int(running * keda.running_share))
        case "accurate":
            return min(wanted - pending, most - running)
        case "eager":
            return min(wanted, most - running - pending)
    return wanted - running
