"""The timeline's `load` action, and the check that some autoscaler reads each load."""

from collections import defaultdict
from collections.abc import Iterable

from sim.inputs.diagnostics import Diagnostics, some_of
from sim.inputs.fields import Field
from sim.inputs.kinds.autoscalers import read_load_amount
from sim.inputs.kinds.requests import SCORED_IF_MISSING
from sim.model.autoscalers import Autoscaler, Metric
from sim.model.load import request_of
from sim.model.pods import PodShape
from sim.model.resources import CPU, MEMORY
from sim.model.timeline import AnyAction, Apply, Load
from sim.model.workloads import Workload

LoadNames = dict[str, set[str]]
"""For each workload, the resources and metrics for which it is ever given a load."""


def read_amounts(body: Field) -> dict[str, int]:
    fields = [(name, body[name]) for name in (CPU, MEMORY) if body[name].given] + body["metrics"].entries()
    if not fields:
        raise body.error("needs cpu, memory or metrics")
    return {name: read_load_amount(field, name) for name, field in fields}


def load_names(timeline: Iterable[AnyAction], recorded: LoadNames) -> LoadNames:
    names = defaultdict(set, {key: set(found) for key, found in recorded.items()})
    for action in timeline:
        for key, load in action.by_workload().items() if isinstance(action, Load) else ():
            names[key].update(load)
    return names


def refuse_misnamed_metrics(given: list[tuple[str, Field]], applied: list[Apply], names: LoadNames) -> None:
    """A metric that nothing reads is surely misnamed if the autoscaler's own metrics get no load."""
    metrics: dict[str, list[Metric]] = defaultdict(list)
    shared: dict[tuple[str, str], list[str]] = {}
    for workload, autoscaler in _autoscaled(applied):
        named = [one for one in autoscaler.metrics if one.source != "Resource" and not one.cron]
        metrics[workload.key] += named
        for alias in (alias for metric in named for alias in metric.aliases):
            if len(meant := sorted({one.name for one in named if alias in one.aliases})) > 1:
                shared[workload.key, alias] = meant
    for key, body in given:
        known = [name for metric in metrics[key] for name in metric.names]
        for name, field in body["metrics"].entries():
            if (key, name) in shared:
                raise field.error(f"could be any of {some_of(shared[key, name])}: give each its own load")
            if known and names[key].isdisjoint(known):
                own = some_of(dict.fromkeys(metric.name for metric in metrics[key]))
                raise field.error(f"the autoscaler of {key} has no such metric; it reads {own}")
            if name not in known:
                field.warn(f"has no effect, because no autoscaler of {key} reads such a metric")


def report_scaling(applied: list[Apply], names: LoadNames, notes: Diagnostics) -> None:
    """Says what drives each autoscaled workload, and which of its metrics play no part."""
    for workload, autoscaler in _autoscaled(applied):
        load = dict.fromkeys(names.get(workload.key, ()), 0)
        notes.assumptions.add(_what_sets_replicas(workload.template, autoscaler, load), workload.key)
        if not autoscaler.reads(load):
            if load and workload.key in names:
                notes.warnings.add("the load gives none of the metrics that its autoscaler reads", workload.key)
            continue
        for metric in (metric for metric in autoscaler.metrics if not metric.cron):
            if len(given := [name for name in metric.names if name in load]) > 1:
                sentence = "a metric has a load under several names, and the first overrides the others"
                notes.warnings.add(sentence, f"{' and '.join(given)} of {workload.key}")
            if not given:
                notes.assumptions.add("metrics that have no load are left out", f"{metric.name} of {autoscaler.key}")
            elif _fails(workload.template, autoscaler, metric) != lacks_request(workload.template, autoscaler, metric):
                sentence = f"the {metric.name} request of each container is not known, so the replicas may be wrong"
                notes.warnings.add(sentence, workload.key)


def lacks_request(shape: PodShape, autoscaler: Autoscaler, metric: Metric) -> bool:
    """Whether Kubernetes fails a Utilization metric, since a container that it measures has no request.

    kube-scheduler's score makes up an amount for just such a container. So it tells a missing request from one of 0
    or one that the pod states itself, and it covers what a webhook did to the dumped pods.
    """
    if metric.target_type != "Utilization":
        return False
    name, fails = metric.name, _fails(shape, autoscaler, metric)
    requested, scored = shape.requests.get(name, 0), shape.scored[name == MEMORY]
    counted = requested - autoscaler.uncounted.get(name, 0)
    if metric.container:  # It may be the one that a webhook added or gave a request.
        return fails and counted <= sum(one.requests.get(name, 0) for one in autoscaler.containers)
    return scored - requested >= SCORED_IF_MISSING[name] or (fails and (scored > counted or not counted))


def _fails(shape: PodShape, autoscaler: Autoscaler, metric: Metric) -> bool:
    """Whether the simulated autoscaler has no request to measure against."""
    return metric.target_type == "Utilization" and not request_of(shape, autoscaler, metric)


def _what_sets_replicas(shape: PodShape, autoscaler: Autoscaler, load: dict[str, int]) -> str:
    if autoscaler.is_paused:
        return "KEDA is paused for these workloads"
    if given := [metric for metric in autoscaler.metrics if metric.name_in(load)]:
        if all(_fails(shape, autoscaler, metric) for metric in given):
            return "with no request to measure it against, autoscalers ignore the load of"
        return "autoscalers follow the load of"
    if autoscaler.replayed:
        return "with no load given, autoscaled workloads follow their history of replicas"
    if any(metric.cron for metric in autoscaler.metrics):
        return "with no load given, KEDA follows only the cron triggers of"
    return "with no load given, autoscaled workloads keep their replicas, within their bounds"


def _autoscaled(applied: list[Apply]) -> list[tuple[Workload, Autoscaler]]:
    workloads = (found for apply in applied for found in apply.objects if isinstance(found, Workload))
    return [(workload, workload.autoscaler) for workload in workloads if workload.autoscaler]
