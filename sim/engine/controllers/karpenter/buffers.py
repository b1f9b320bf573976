"""Reading each capacity buffer every 30 s, and asking for a provisioning pass to refill it."""

from sim.engine.controller import Controller, next_tick
from sim.engine.controllers.karpenter.provisioning import Provisioning
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.model.buffers import CapacityBuffer
from sim.model.units import SECOND
from sim.state import events

RESYNC_MS = 30 * SECOND

_READ = Timer("CapacityBuffer {} is read", TimerKind.RETRY)


class CapacityBuffers(Controller):
    """Karpenter's capacity buffer controller. It sleeps through the readings at which the cluster is unchanged."""

    def __init__(self, engine: Engine, provisioning: Provisioning) -> None:
        super().__init__(engine)
        self._provisioning = provisioning
        self._read_ms: dict[str, int] = {}
        if any(settings.capacity_buffer for settings in engine.scenario.karpenter_settings):
            engine.on(self._notice_object, events.ObjectApplied)

    def _notice_object(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, CapacityBuffer):
            self.soon(_READ, event.object.name, self._read)

    def _notice_change(self) -> None:
        for name, read_ms in self._read_ms.items():
            self.by(next_tick(read_ms, RESYNC_MS, self.engine.now + 1), _READ, name, self._read)

    def _read(self, name: str) -> None:
        buffer = self.cluster.buffers.get(name)
        if buffer is None:
            self._read_ms.pop(name, None)
            return
        self._read_ms[name] = self.engine.now
        if (size := buffer.wanted_size(self.cluster.workloads)) != len(buffer.pods):
            self.emit(events.BufferResized(name, size))
        if buffer.shape:
            self._provisioning.trigger_for_buffer()
        self.engine.at_next_event(self._notice_change)
