"""Kubernetes' garbage collector, as it concerns NodeClaims."""

from sim.engine.controller import Controller, Reconciler
from sim.engine.timers import Timer, TimerKind
from sim.model import deletion_reasons
from sim.state import events

_COLLECTION = Timer("the NodeClaims of NodePool {} are deleted", TimerKind.WORK)


class GarbageCollection(Reconciler):
    """Deletes the NodeClaims of a deleted NodePool, which owns them."""

    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.engine.on(self._notice_deletion, events.ObjectDeleted)

    def _notice_deletion(self, event: events.ObjectDeleted) -> None:
        kind, _, name = event.key.partition("/")
        if kind == "nodepool":
            self.soon(_COLLECTION, name, self._delete_claims)

    def _delete_claims(self, pool: str) -> None:
        for node in [node for node in self.cluster.nodes if node.claim and node.pool == pool and not node.deleting]:
            self.emit(events.NodeDeleting(node.id, deletion_reasons.DELETED.name))
