"""How an HPA turns a recommendation into a count of replicas: stabilization, rate limits and bounds."""

import math
from dataclasses import dataclass, field

from sim.model.autoscalers import Autoscaler, ScalingPolicy, ScalingRules
from sim.model.units import FOREVER, HOUR

_LONGEST_MEMORY_MS = HOUR
"""The API server allows no longer window or period."""


@dataclass
class ScalingHistory:
    """What an HPA remembers of its earlier evaluations."""

    recommended: dict[int, int] = field(default_factory=dict)
    """The last time at which each count was recommended."""
    changes: list[tuple[int, int]] = field(default_factory=list)
    """The time of each change that it made, and the replicas that it added, which are negative if it removed some."""

    def note_change(self, now_ms: int, added: int) -> None:
        self.changes = [change for change in self.changes if now_ms - change[0] < _LONGEST_MEMORY_MS]
        self.changes.append((now_ms, added))

    def within(self, window_ms: int, now_ms: int) -> list[int]:
        return [count for count, at_ms in self.recommended.items() if now_ms - at_ms < window_ms]

    def last_at_least_ms(self, replicas: int) -> int:
        """When it last recommended this many replicas or more."""
        last_ms = -FOREVER
        for count, at_ms in self.recommended.items():
            if count >= replicas and at_ms > last_ms:
                last_ms = at_ms
        return last_ms

    def replicas_before(self, period_ms: int, now_ms: int, current: int) -> int:
        return current - sum(added for at_ms, added in self.changes if now_ms - at_ms < period_ms)


def within_bounds(autoscaler: Autoscaler, replicas: int) -> int:
    if 0 < autoscaler.min_replicas <= replicas <= autoscaler.max_replicas:
        return replicas
    return max(1, autoscaler.min_replicas, min(replicas, autoscaler.max_replicas))


def next_replicas(autoscaler: Autoscaler, history: ScalingHistory, recommended: int, current: int, now_ms: int) -> int:
    up, down = autoscaler.rules.up, autoscaler.rules.down
    highest, since_ms = recommended, now_ms - down.window_ms
    for count, at_ms in history.recommended.items():
        if count > highest and at_ms > since_ms:
            highest = count
    if autoscaler.behavior is None:
        return within_bounds(autoscaler, min(highest, max(2 * current, 4)))
    lowest = min([recommended, *history.within(up.window_ms, now_ms)])
    if lowest > current:
        return within_bounds(autoscaler, min(lowest, current + _allowed_change(up, 1, history, current, now_ms)))
    if highest < current:
        return within_bounds(autoscaler, max(highest, current - _allowed_change(down, -1, history, current, now_ms)))
    return current


def _allowed_change(rules: ScalingRules, sign: int, history: ScalingHistory, current: int, now_ms: int) -> int:
    """How many replicas the policies let it add, if the sign is 1, or remove, if it is -1."""
    if rules.select == "Disabled":
        return 0
    limits = (_limit(one, sign, history.replicas_before(one.period_ms, now_ms, current)) for one in rules.policies)
    changes = [sign * (limit - current) for limit in limits]
    return max(0, max(changes) if rules.select == "Max" else min(changes))


def _limit(policy: ScalingPolicy, sign: int, start: int) -> int:
    if policy.unit == "Pods":
        return start + sign * policy.value
    scaled = start * (1 + sign * policy.value / 100)
    return math.ceil(scaled) if sign > 0 else int(scaled)


def held_until_ms(autoscaler: Autoscaler, history: ScalingHistory, recommended: int, current: int, now_ms: int) -> int:
    """For an HPA that has just kept its count: the earliest that the same recommendation could change it."""
    wanted = within_bounds(autoscaler, recommended)
    if wanted == current:
        return FOREVER
    rules, sign = (autoscaler.rules.up, 1) if wanted > current else (autoscaler.rules.down, -1)
    opposed = [at_ms for count, at_ms in history.recommended.items() if sign * (count - current) <= 0]
    if opposed and max(opposed) + rules.window_ms > now_ms:
        return max(opposed) + rules.window_ms
    ends = (at_ms + policy.period_ms for at_ms, _ in history.changes for policy in rules.policies)
    return min((end_ms for end_ms in ends if end_ms > now_ms), default=FOREVER)
