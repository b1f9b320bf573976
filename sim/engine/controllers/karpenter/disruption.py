"""Karpenter's disruption loop: one pass after another, 10 s apart when they find nothing."""

from collections.abc import Hashable
from typing import NamedTuple

from sim.engine.controller import Controller, next_tick
from sim.engine.controllers.karpenter.disruption_queue import DisruptionQueue
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import (
    VALIDATION_DELAY_MS,
    Command,
    Method,
    MethodResult,
    Simulator,
    creation_error,
    new_disruption_methods,
    validate,
)
from sim.model.units import FOREVER, MINUTE, SECOND
from sim.state import events

IDLE_MS = 10 * SECOND
STATE_EXPIRY_MS = 5 * MINUTE
_FIRST_BACKOFF_MS, _LONGEST_BACKOFF_MS = 5, 1000 * SECOND

StateVersion = tuple[int, int]
"""The event that last changed the cluster's consolidation state, and how often that state has expired since."""

_NEXT_PASS = Timer("the next disruption pass starts", TimerKind.RETRY)
_END_OF_PASS = Timer("a disruption pass ends", TimerKind.WORK)
_VALIDATION = Timer("a disruption command is validated", TimerKind.WORK)
_NOMINATION_END = Timer("the nomination of {} ends", TimerKind.WAIT)
_CONSOLIDATE_AFTER = Timer("consolidateAfter of {} ends", TimerKind.WAIT)
_BUDGET_WINDOW = Timer("a budget window of {} opens or closes", TimerKind.WAIT)
_CONSOLIDATION_RETRY = Timer("consolidation is tried again", TimerKind.WAIT)
_IDLE_PASS = Timer("an idle disruption pass starts", TimerKind.IDLE)


class _Sleep(NamedTuple):
    """How things stood when the controller began to sleep through its passes."""

    since_ms: int
    consolidation_state: tuple[int, int]
    skipped: list[Method]
    """The methods that had found nothing in that state."""


class Disruption(Controller):
    """Karpenter's disruption controller: each pass tries the methods in order, until one gives a command.

    A consolidation method that finds nothing is skipped until the consolidation state changes or expires. While
    passes could find nothing, the controller sleeps through them.
    """

    def __init__(self, engine: Engine, queue: DisruptionQueue) -> None:
        super().__init__(engine)
        self.queue = queue
        self.karpenter = engine.karpenter
        self.methods = new_disruption_methods(engine.karpenter)
        self.index = self.methods.index
        self._consolidated_at: dict[Method, StateVersion] = {}
        self._last_inputs: dict[Method, Hashable] = {}
        """The `_inputs_of` each method when it last found nothing."""
        self._asleep: _Sleep | None = None
        self._pools_out_of_budget: set[str] = set()
        self._backoff_ms = _FIRST_BACKOFF_MS
        self._pass_at(engine.random.between((0, IDLE_MS - 1), "loop", "disruption"))

    def _pass_at(self, at_ms: int) -> None:
        self.at(at_ms, _NEXT_PASS, None, self._pass)

    @property
    def _state_version(self) -> StateVersion:
        return _version_at(self.cluster.consolidation_state, self.engine.now)

    def _pass(self, _: object) -> None:
        self._wake()
        if self.cluster.nodes.unlaunched:
            self._pass_at(self.engine.now + SECOND)
            return
        self.karpenter.counters.disruption_passes += 1
        self._pools_out_of_budget = set()
        clock = self.karpenter.new_clock()
        clock.note_candidate_search()
        self._try_methods(self.methods.in_order, clock.ms, may_sleep=True)

    def _try_methods(self, methods: list[Method], spent_ms: int, *, may_sleep: bool) -> None:
        """Decide on the cluster as it is now, and act once the time that the searches would take has passed."""
        self.index.refresh()
        simulator, version = Simulator(self.karpenter), self._state_version
        searches: dict[Method, MethodResult] = {}
        for method in methods:
            if method.can_run and self._consolidated_at.get(method) != version:
                searches[method] = method.compute_command(simulator)
                if searches[method].command:
                    break
            if self.index.drifted:
                self._report_blocked_nodes(method, searches.get(method) or MethodResult())
        spent_ms += sum(search.spent_ms for search in searches.values())
        if spent_ms:
            self._conclude_at(self.engine.now + spent_ms, searches, may_sleep=may_sleep)
        else:
            self._conclude(searches, may_sleep=may_sleep)

    def _conclude_at(self, end_ms: int, searches: dict[Method, MethodResult], *, may_sleep: bool) -> None:
        """The controller stays awake if anything happens, or any node's timer runs out, while the searches last."""
        seq = self.cluster.seq
        may_sleep = may_sleep and self.index.next_timer()[0] > end_ms

        def conclude(_: None) -> None:
            self._conclude(searches, may_sleep=may_sleep and seq == self.cluster.seq)

        has_command = any(search.command for search in searches.values())
        self.at(end_ms, _END_OF_PASS, None, conclude, TimerKind.WORK if has_command else TimerKind.RETRY)

    def _conclude(self, searches: dict[Method, MethodResult], *, may_sleep: bool) -> None:
        """Changes made during a search are taken to have been seen by it, as they are in Karpenter."""
        for method, search in searches.items():
            self.engine.note_timeout(method.name, search.untried)
            if search.command:
                for command in (search.command, *search.further_commands):
                    self._propose(method, command)
                return
            self._pools_out_of_budget.update(search.pools_out_of_budget)
            if method.marks_consolidated(search):
                self._consolidated_at[method] = self._state_version
                self._last_inputs[method] = self._inputs_of(method)
        if may_sleep:
            self._sleep()
        else:
            self._pass_at(self.engine.now + IDLE_MS)

    def _inputs_of(self, method: Method) -> Hashable:
        """A value that changes whenever a search by this method could give another result."""
        budget = self.index.remaining_budgets(method.reason, method.nodes)
        return self.cluster.version, method.nodes, self.index.within_consolidate_after, *budget.items()

    def _report_blocked_nodes(self, method: Method, search: MethodResult) -> None:
        for node, reason in method.blocked_nodes(search).items():
            if reason != node.drift_block:
                self.emit(events.DriftBlocked(node.id, reason), node.last_event)

    def _propose(self, method: Method, command: Command) -> None:
        """Validation blocks the whole loop."""
        cause = max(node.last_event for node in command.nodes)
        if not method.is_validated:
            if all(self.cluster.nodes.holds(node) and not node.marked_for_deletion for node in command.nodes):
                self._start(method, command, cause)
            else:
                self._pass_at(self.engine.now)
            return
        self.engine.cause = self.emit(events.DisruptionProposed(_ids(command), method.name), cause)
        at_ms = self.engine.now + VALIDATION_DELAY_MS
        self.at(at_ms, _VALIDATION, None, lambda _: self._validate(method, command))

    def _validate(self, method: Method, command: Command) -> None:
        outcome = validate(method, command)
        if isinstance(outcome, Command):
            self._start(method, outcome, self.engine.cause)
            return
        self.emit(events.DisruptionRejected(_ids(command), outcome))
        in_order = self.methods.in_order
        self._try_methods(in_order[in_order.index(method) + 1 :], 0, may_sleep=False)

    def _start(self, method: Method, command: Command, cause: int | None) -> None:
        """A replacement that cannot be created is an error, which backs the whole loop off."""
        error = next(filter(None, (creation_error(self.karpenter, new) for new in command.replacements)), "")
        if not error:
            self._backoff_ms = _FIRST_BACKOFF_MS
            self.queue.begin(method.name, command, cause)
            self._pass_at(self.engine.now)
            return
        if method.is_validated:
            self.emit(events.DisruptionRejected(_ids(command), error), cause)
        elif command.nodes[0].drift_block != error:
            self.emit(events.DriftBlocked(command.nodes[0].id, error), cause)
        self._pass_at(self.engine.now + self._backoff_ms)
        self._backoff_ms = min(2 * self._backoff_ms, _LONGEST_BACKOFF_MS)

    def _sleep(self) -> None:
        """Sleep until the first pass at which something could have changed."""
        self.index.refresh()
        now = self.engine.now
        state = self.cluster.consolidation_state
        version = self._state_version
        skipped = [method for method in self.methods if method.nodes and self._consolidated_at.get(method) == version]
        self._asleep = _Sleep(now, state, skipped)
        self._backoff_ms = _FIRST_BACKOFF_MS
        self.engine.at_next_event(self._notice_change)
        timer_ms, node = self.index.next_timer()
        if node:
            timer = _NOMINATION_END if timer_ms == node.nominated_until_ms else _CONSOLIDATE_AFTER
            self._wake_at(timer_ms, timer, node)
        for pool in self.cluster.pools.values():
            if (change_ms := self.index.budgets_of(pool.name).until_ms) != FOREVER:
                kind = TimerKind.WAIT if pool.name in self._pools_out_of_budget else TimerKind.IDLE
                self._wake_at(change_ms - self.cluster.start_ms, _BUDGET_WINDOW, pool.key, kind)
        if any(self._last_inputs[method] != self._inputs_of(method) for method in skipped):
            self._wake_at(_next_expiry_ms(state, now), _CONSOLIDATION_RETRY)
        if self.engine.runs_idle_passes:
            self._wake_at(now, _IDLE_PASS)

    def _wake_at(self, earliest_ms: int, timer: Timer, subject: object = None, kind: TimerKind | None = None) -> None:
        assert self._asleep
        self.at(next_tick(self._asleep.since_ms, IDLE_MS, earliest_ms), timer, subject, self._pass, kind)

    def _notice_change(self) -> None:
        if self._asleep:
            self._wake_at(self.engine.now, _NEXT_PASS)

    def _wake(self) -> None:
        """Catch up with the skipped passes. Each time the state expired, one would have searched and found nothing."""
        if self._asleep:
            (_, state, skipped), self._asleep = self._asleep, None
            self._consolidated_at.update(dict.fromkeys(skipped, _version_at(state, self.engine.now - IDLE_MS)))
            for scheduled in list(self.timers()):
                self.cancel(scheduled.timer, scheduled.subject)


def _version_at(consolidation_state: tuple[int, int], at_ms: int) -> StateVersion:
    event, changed_ms = consolidation_state
    return event, (at_ms - changed_ms) // STATE_EXPIRY_MS


def _next_expiry_ms(consolidation_state: tuple[int, int], after_ms: int) -> int:
    _, changed_ms = consolidation_state
    return after_ms + STATE_EXPIRY_MS - (after_ms - changed_ms) % STATE_EXPIRY_MS


def _ids(command: Command) -> tuple[str, ...]:
    return tuple(node.id for node in command.nodes)
