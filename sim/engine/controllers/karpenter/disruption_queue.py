"""Carrying out a disruption command: replace first, delete after."""

from sim.engine.controller import Controller, next_tick
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.karpenter import Command, node_claim, nomination_ms
from sim.model import deletion_reasons
from sim.model.units import HOUR, MINUTE, SECOND
from sim.state import events
from sim.state.records import RunningCommand, StateNode

_TIMEOUT_PER_NODE_MS = 80
_BACK_OFF_MS = tuple(seconds * SECOND for seconds in (1, 3, 7, 15))
"""When a command was checked before 1.6, from its start. After these, it was every `_LONGEST_BACK_OFF_MS`."""
_LONGEST_BACK_OFF_MS = 10 * SECOND

_COMMAND_TIMEOUT = Timer("a disruption command times out", TimerKind.IDLE)
_COMMAND_CHECK = Timer("a disruption command checks its replacements", TimerKind.WORK)


class DisruptionQueue(Controller):
    """Launches the replacements of each disruption command, and deletes its nodes once those are initialized."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._waiting_for: dict[str, RunningCommand] = {}
        engine.on_node(self._notice, events.NodeInitialized, events.NodeRemoved, events.LaunchFailed)

    def begin(self, method: str, command: Command, cause: int | None) -> None:
        karpenter, now = self.engine.karpenter, self.engine.now
        claims = [node_claim(karpenter, new, ahead) for ahead, new in enumerate(command.replacements)]
        nodes = tuple(node.id for node in command.nodes)
        names = tuple(claim.name for claim in claims)
        moved = sum(len(candidate.pods.movable) for candidate in command.candidates)
        started = events.DisruptionStarted(nodes, method, command.reason, names, moved, command.saving)
        self.engine.cause = self.emit(started, cause)
        running = self.cluster.commands[self.engine.cause]
        for claim, new in zip(claims, command.replacements, strict=True):
            self._waiting_for[claim.name] = running
            self.emit(events.NodeClaimCreated(claim, tuple(pod.key for pod in new.pods)))
        if destinations := sorted(node.id for node in command.destinations if self.cluster.nodes.holds(node)):
            self.emit(events.NodesNominated(tuple(destinations), now + nomination_ms(karpenter.settings)))
        queued = sum(len(other.nodes) for other in self.cluster.commands.values())
        timeout_ms = min(max(queued * _TIMEOUT_PER_NODE_MS, 10 * MINUTE), HOUR)
        self.at(now + timeout_ms, _COMMAND_TIMEOUT, running, self._time_out)
        self._check(running)

    def _notice(self, node: StateNode) -> None:
        if command := self._waiting_for.get(node.id):
            at_ms = self._next_check_ms(command)
            self.by(
                at_ms, _COMMAND_CHECK, command, self._check, TimerKind.WORK if node.initialized else TimerKind.RETRY
            )

    def _next_check_ms(self, command: RunningCommand) -> int:
        started_ms, now_ms = command.started_ms, self.engine.now
        if self.cluster.behavior.polls_commands_steadily:
            return next_tick(started_ms, SECOND, now_ms)
        early = (started_ms + after_ms for after_ms in _BACK_OFF_MS if started_ms + after_ms >= now_ms)
        return next(early, next_tick(started_ms + _BACK_OFF_MS[-1], _LONGEST_BACK_OFF_MS, now_ms))

    def _check(self, command: RunningCommand) -> None:
        replacements = [self.cluster.nodes.by_id.get(name) for name in command.replacements]
        if None in replacements:
            self._end(command, "a replacement was deleted before it initialised")
        elif all(node and node.initialized for node in replacements):
            for node in filter(None, map(self.cluster.nodes.by_id.get, command.nodes)):
                if not node.deleting:
                    reason = deletion_reasons.BY_COMMAND_REASON[command.reason]
                    self.emit(events.NodeDeleting(node.id, reason), command.id)
            self._end(command, "")

    def _time_out(self, command: RunningCommand) -> None:
        self._end(command, "the replacements did not initialise in time")

    def _end(self, command: RunningCommand, failure: str) -> None:
        """After a failure the surviving replacements are left running, and nothing remembers it."""
        self.cancel(_COMMAND_TIMEOUT, command)
        self.cancel(_COMMAND_CHECK, command)
        for name in command.replacements:
            del self._waiting_for[name]
        self.emit(events.DisruptionEnded(command.nodes, command.id, failure), command.id)
