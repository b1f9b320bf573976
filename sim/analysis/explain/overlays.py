"""What a NodeOverlay changes, and where."""

from collections.abc import Iterator

from sim.analysis.cluster_view import ClusterView
from sim.analysis.explain.answer import Answer
from sim.analysis.explain.object_history import ObjectHistory, describe_events
from sim.analysis.findings.feature_gates import NODE_OVERLAYS, gate_off_cause
from sim.analysis.findings.overlays import rejection_cause
from sim.analysis.phrases import an_hour, counted, listed
from sim.model.overlays import NodeOverlay
from sim.model.resources import describe
from sim.state.records import StateNode


def explain_overlay(view: ClusterView, history: ObjectHistory | None, name: str) -> Answer:
    overlay = view.cluster.overlays[name]
    if not view.karpenter.settings.node_overlay:
        cause = gate_off_cause(NODE_OVERLAYS, view.cluster)
        return Answer(overlay.key, f"NodeOverlay {name} has no effect: {cause.text}.", cause)
    if rejection := view.provider.cloud.overlays().rejected.get(name):
        cause = rejection_cause(name, rejection)
        return Answer(overlay.key, f"{cause.text}.", cause)
    selected = list(_selected(view, overlay))
    where = "where no heavier overlay does" if selected else "but it selects nothing that a NodePool can launch"
    answer = Answer(overlay.key, f"NodeOverlay {name} {_effect(overlay)}, {where}.")
    answer.add("What it selects", selected)
    return answer.add("Changes to it", describe_events(history.records(overlay.key), most=10) if history else ())


def _effect(overlay: NodeOverlay) -> str:
    unit = "" if overlay.price.endswith("%") else " dollars an hour"
    price = f"{'changes the price by' if overlay.is_adjustment else 'sets the price to'} {overlay.price}{unit}"
    effects = [overlay.price and price, overlay.capacity and f"sets the capacity {describe(overlay.capacity)}"]
    return " and ".join(str(effect) for effect in effects if effect) or "sets nothing"


def _selected(view: ClusterView, overlay: NodeOverlay) -> Iterator[str]:
    for pool, template in sorted(view.templates.items()):
        for match in view.provider.cloud.overlays().matches.get(pool, ()):
            if match.overlay == overlay and (types := template.instance_types.of(match.types & template.types)):
                names = listed(kind.name for kind in types)
                yield f"{counted(len(types), 'instance type')} of NodePool {pool}: {names}"


def overlays_of(view: ClusterView, node: StateNode) -> Iterator[str]:
    """The overlays that select a node's offering, and the price that Karpenter therefore goes by."""
    if not (node.claim and node.launched and (matches := view.provider.cloud.overlays().matches.get(node.pool))):
        return
    table = view.provider.instance_types(view.provider.pool_of(node.claim))
    position = table.index.get(node.instance_type)
    for match in matches:
        if position is not None and match.selects(position, node.zone, node.capacity_type):
            yield f"NodeOverlay {match.overlay.name}, of weight {match.overlay.weight}, {_effect(match.overlay)}"
    if (believed := table.price_of(*node.offering)) not in (None, node.price):
        yield f"Karpenter decides as if it cost {an_hour(believed or 0)}, and it is billed {an_hour(node.price)}"
