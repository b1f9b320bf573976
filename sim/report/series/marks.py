"""The inputs of a run's timeline, in words."""

from sim.analysis.phrases import counted, listed
from sim.model import timeline
from sim.model.load import describe_load
from sim.model.scenario import Scenario
from sim.model.units import format_duration


def marks_of(scenario: Scenario, end_ms: int) -> dict[int, list[str]]:
    """What was done at each instant that the run reached."""
    marks: dict[int, list[str]] = {}
    for action in scenario.timeline:
        if action.at_ms <= end_ms and not isinstance(action, timeline.ReadMeters | timeline.SpotPrices):
            marks.setdefault(action.at_ms, []).append(_described(action))
    return marks


def _described(action: timeline.Action) -> str:
    match action:
        case timeline.Apply():
            names = [*(found.key for found in action.objects), *(f"pod/{pod.key}" for pod in action.pods)]
            return f"apply {listed([*names, *(f'node/{node.name}' for node in action.nodes)])}"
        case timeline.Scale():
            return f"scale {action.target} to {action.replicas:,}"
        case timeline.Load():
            ramp = f" over {format_duration(action.over_ms)}" if action.over_ms else ""
            loads = (f"{key} to {describe_load(load)}" for key, load in action.by_workload().items())
            return f"set the load of {listed(loads)}{ramp}"
        case timeline.Delete() | timeline.Restart():
            return f"{type(action).__name__.lower()} {action.target}"
        case timeline.DeletePods():
            return f"delete {counted(action.count, 'pod')} of {action.target}"
        case timeline.Drift():
            return f"drift {f'nodepool/{action.node_pool}' if action.node_pool else 'every NodePool'}"
        case timeline.Interrupt():
            return f"{action.kind} interruption of {_picked(action.nodes)}"
        case timeline.EditNodes():
            verb = "drain" if action.drain else {True: "cordon", False: "uncordon", None: "edit"}[action.cordon]
            return f"{verb} {_picked(action.nodes)}"
    return _described_fault(action)


def _described_fault(action: timeline.Action) -> str:
    match action:
        case timeline.Outage():
            where = " ".join(filter(None, (action.capacity_type, action.instance_type, action.zone))) or "everything"
            return (
                f"outage of {where} "
                f"{'with no end' if action.for_ms is None else f'for {format_duration(action.for_ms)}'}"
            )
        case timeline.NeverRegister():
            return f"the next {counted(action.count, 'instance')} will never register"
        case timeline.NeverInitialize():
            return f"the next {counted(action.count, 'node')} will never initialize"
        case timeline.MakeUnhealthy():
            return f"{action.condition}={action.status} on {_picked(action.nodes)}"
        case timeline.FailStatusCheck():
            return f"failed status checks on {_picked(action.nodes)}"
    return "a pod arrives" if isinstance(action, timeline.Arrive) else "a pod departs"


def _picked(pick: timeline.NodePick) -> str:
    if pick.name:
        return f"node/{pick.name}"
    if pick.share is not None:
        many = f"{pick.share:.0%} of the nodes"
    else:
        many = "all nodes" if pick.count is None else counted(pick.count, "node")
    among = ", ".join(filter(None, (pick.node_pool, pick.zone, pick.instance_type)))
    return f"{many} ({among})" if among else many
