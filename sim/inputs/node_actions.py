"""The actions of a timeline that act on nodes or on the cloud, and so change no manifest."""

from collections.abc import Callable
from typing import get_args

from sim.inputs.diagnostics import some_of
from sim.inputs.fields import Field
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.selectors import EFFECTS, read_taints
from sim.inputs.settings import read_share
from sim.model import timeline
from sim.model.labels import CAPACITY_TYPES
from sim.model.node_health import CONDITIONS, TOLERATIONS_MS
from sim.model.nodes import READY, instance_id
from sim.model.resources import is_device
from sim.model.taints import Taint
from sim.model.timeline import AnyAction, NodePick


class NodeActionReader:
    """Reads those actions, and checks the nodes, pools and zones that they name."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._zones: list[Field] = []

    def readers(self) -> dict[str, Callable[[int, Field], AnyAction]]:
        return {
            "drift": self._drift,
            "interrupt": self._interrupt,
            "outage": self._outage,
            "cordon": lambda at_ms, body: timeline.EditNodes(at_ms, self._pick(body), cordon=True),
            "uncordon": lambda at_ms, body: timeline.EditNodes(at_ms, self._pick(body), cordon=False),
            "drain": lambda at_ms, body: timeline.EditNodes(at_ms, self._pick(body), cordon=True, drain=True),
            "label": self._label,
            "taint": self._taint,
            "neverRegister": self._never_register,
            "neverInitialize": self._never_initialize,
            "unhealthy": self._unhealthy,
            "failStatusCheck": self._fail_status_check,
        }

    def check_zones(self, zones: tuple[str, ...]) -> None:
        """It comes after the reading, because the zones can depend on pools that the timeline applies."""
        for field in self._zones:
            if field.text() not in zones:
                raise field.error(f"{field.text()} is not among the scenario's zones ({some_of(zones)})")

    def _drift(self, at_ms: int, body: Field) -> AnyAction:
        return timeline.Drift(at_ms, self._pool(body))

    def _interrupt(self, at_ms: int, body: Field) -> AnyAction:
        nodes = self._pick(body, default_count=1)
        return timeline.Interrupt(at_ms, body["kind"].choice(get_args(timeline.MessageKind), "spot"), nodes)

    def _outage(self, at_ms: int, body: Field) -> AnyAction:
        return timeline.Outage(
            at_ms,
            zone=self._zone(body),
            instance_type=body["instanceType"].filled(),
            capacity_type=body["capacityType"].choice(CAPACITY_TYPES) if body["capacityType"].given else "",
            for_ms=_length_ms(body),
            kill=body["kill"].flag(),
            error=body["error"].filled(timeline.NO_CAPACITY),
        )

    def _label(self, at_ms: int, body: Field) -> AnyAction:
        nodes = self._pick(body)
        if not (body["add"] or body["remove"]):
            raise body.error("needs labels to add, or keys to remove")
        return timeline.EditNodes(at_ms, nodes, labels=body["add"].labels(), remove_labels=body["remove"].texts())

    def _taint(self, at_ms: int, body: Field) -> AnyAction:
        nodes = self._pick(body)
        if not (body["add"] or body["remove"]):
            raise body.error("needs taints to add, or keys to remove")
        removed = tuple(Taint(key, effect) for key in body["remove"].texts() for effect in EFFECTS)
        return timeline.EditNodes(at_ms, nodes, taints=read_taints(body["add"]), remove_taints=removed)

    def _never_register(self, at_ms: int, body: Field) -> AnyAction:
        return timeline.NeverRegister(at_ms, self._pool(body), body["count"].integer(1, least=1))

    def _never_initialize(self, at_ms: int, body: Field) -> AnyAction:
        resource = body["resource"].filled()
        if resource and not is_device(resource):
            raise body["resource"].error("must be the resource of a device, such as nvidia.com/gpu")
        return timeline.NeverInitialize(at_ms, self._pool(body), body["count"].integer(1, least=1), resource)

    def _unhealthy(self, at_ms: int, body: Field) -> AnyAction:
        condition, given = body["condition"].choice(CONDITIONS, READY), body["status"]
        statuses = tuple(status for kind, status in TOLERATIONS_MS if kind == condition)
        status = "False" if given.value is False else given.choice(statuses, "False")
        return timeline.MakeUnhealthy(at_ms, self._pick(body, default_count=1), condition, status, _length_ms(body))

    def _fail_status_check(self, at_ms: int, body: Field) -> AnyAction:
        return timeline.FailStatusCheck(at_ms, self._pick(body, default_count=1), _length_ms(body))

    def _pick(self, body: Field, default_count: int | None = None) -> NodePick:
        count, share = body["count"], body["share"]
        if count.given and share.given:
            raise body.error("give count or share, not both")
        if share.given:
            default_count = None
        return NodePick(
            name=self._node(body["node"]),
            node_pool=self._pool(body),
            zone=self._zone(body),
            instance_type=body["instanceType"].filled(),
            count=count.integer(least=1) if count.given else default_count,
            share=read_share(share) if share.given else None,
        )

    def _node(self, field: Field) -> str:
        name = field.filled()
        if not name or any(f"{kind}/{name}" in self._inventory.current for kind in ("node", "nodeclaim")):
            return name
        if name not in (instance_id(claim["status"]["providerID"].text()) for claim in self._inventory.of("NodeClaim")):
            raise field.error(f"{name} is no node of the input; pick others by nodePool, zone, instanceType and count")
        return name

    def _pool(self, body: Field) -> str:
        name = body["nodePool"].filled()
        if not name:
            return ""
        if "*" in name:
            raise body["nodePool"].error("must name one pool; leave it out for all")
        return body["nodePool"].holding(f"nodepool/{name}").parsed(self._inventory.find)[0].name

    def _zone(self, body: Field) -> str:
        if body["zone"]:
            self._zones.append(body["zone"])
        return body["zone"].filled()


def _length_ms(body: Field) -> int | None:
    return body["for"].duration_ms() if body["for"].given else None
