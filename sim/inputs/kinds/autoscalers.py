"""HorizontalPodAutoscalers, in autoscaling/v1, v2 and the betas of v2."""

import functools
import json
from typing import get_args

from msgspec.structs import replace

from sim.inputs.documents import Document
from sim.inputs.fields import LARGEST_AMOUNT, Field
from sim.inputs.kinds.selectors import read_selector
from sim.inputs.kinds.workloads import read_replicas
from sim.inputs.limits import REPLICAS
from sim.model.autoscalers import (
    SCALE_DOWN,
    SCALE_UP,
    Autoscaler,
    Metric,
    MetricSource,
    ScalingBehavior,
    ScalingPolicy,
    ScalingRules,
    TargetType,
    load_unit,
)
from sim.model.resources import CPU, MEMORY
from sim.model.units import SECOND, parse_quantity

_DEFAULT_UTILIZATION = 80
_SOURCES: dict[str, MetricSource] = {
    "Resource": "Resource",
    "ContainerResource": "Resource",
    "Pods": "Pods",
    "Object": "Object",
    "External": "External",
}
_TARGET_FIELDS: dict[TargetType, str] = {
    "Utilization": "averageUtilization",
    "AverageValue": "averageValue",
    "Value": "value",
}
_OLD_TARGET_FIELDS: dict[str, TargetType] = {
    "targetAverageUtilization": "Utilization",
    "targetAverageValue": "AverageValue",
    "averageValue": "AverageValue",
    "targetValue": "Value",
}
"""In v2beta1, and in the annotation of v1, the name of the field gives the type of the target."""
_TARGET_TYPES: dict[MetricSource, tuple[TargetType, ...]] = {
    "Resource": ("Utilization", "AverageValue"),
    "Pods": ("AverageValue",),
}
_V1_ANNOTATION = "autoscaling.alpha.kubernetes.io/"


def read_hpa(document: Document) -> Autoscaler:
    spec = document["spec"]
    least = read_replicas(spec["minReplicas"], 1)
    most = spec["maxReplicas"].integer(REPLICAS.most, least=1)
    if not spec["maxReplicas"].given:
        spec["maxReplicas"].warn("is missing, so the HPA has no upper bound here, and Kubernetes would refuse it")
    if most < least:
        raise spec["maxReplicas"].error("must be at least minReplicas")
    if not least:
        document.unmodelled("an HPA that scales to zero (it keeps one pod)")
    metrics = _metrics([*spec["metrics"], *_from_annotation(document, "metrics")])
    if spec["targetCPUUtilizationPercentage"].given or not metrics:
        target = spec["targetCPUUtilizationPercentage"].integer(_DEFAULT_UTILIZATION, least=1)
        metrics.append(Metric("Resource", CPU, "Utilization", target))
    behavior = spec["behavior"] if spec["behavior"].given else _from_annotation(document, "behavior")
    return Autoscaler(document.key, least, min(most, REPLICAS.most), tuple(metrics), read_behavior(behavior))


def read_load_amount(field: Field, name: str) -> int:
    amount = field.parsed(functools.partial(parse_quantity, scale=load_unit(name)))
    if not 0 <= amount <= LARGEST_AMOUNT:
        raise field.error("must not be negative, or larger than any quantity that Kubernetes can hold")
    return amount


def read_target(field: Field, name: str) -> int:
    if not (amount := read_load_amount(field, name)):
        raise field.error("must be above 0")
    return amount


def _from_annotation(document: Document, name: str) -> Field:
    """autoscaling/v1 keeps what it has no field for as JSON in an annotation, some of it with capitalised keys."""
    field = document.annotation(_V1_ANNOTATION + name)
    if not field.given:
        return field
    try:
        return field.holding(json.loads(field.text(), object_hook=_with_lower_case_keys))
    except ValueError:
        raise field.error("must hold JSON") from None


def _with_lower_case_keys(mapping: dict[str, object]) -> dict[str, object]:
    return {key[:1].lower() + key[1:]: value for key, value in mapping.items()}


def renamed(metrics: list[Metric], names: list[str]) -> list[Metric]:
    """Each keeps its other names as aliases, except those that now stand for another metric."""
    return [
        replace(metric, name=name, aliases=tuple(alias for alias in metric.names if alias not in names))
        for metric, name in zip(metrics, names, strict=True)
    ]


def _metrics(entries: list[Field]) -> list[Metric]:
    """Metrics of one name that measure different things are told apart, as in messages{queue=orders}."""
    metrics = list(map(_metric, entries))
    names = []
    for metric, entry in zip(metrics, entries, strict=True):
        scopes = {_scope(other) for one, other in zip(metrics, entries, strict=True) if one.name == metric.name}
        names.append(metric.name + (_scope(entry) if len(scopes) > 1 else ""))
    return renamed(metrics, names)


def _scope(entry: Field) -> str:
    """The object and the selector that narrow a metric, in braces. Empty if it has neither."""
    body = _body(entry)
    described = body["describedObject"] or body["target"]  # v2beta1 has the object as its `target`
    selector = read_selector(body["metric"]["selector"] or body["metricSelector"] or body["selector"])
    parts = [described["name"] and f"{described['kind'].text().lower()}/{described['name'].text()}", selector]
    scope = ", ".join(filter(None, (str(part) for part in parts if part)))
    return f"{{{scope}}}" if scope else ""


def _body(entry: Field) -> Field:
    kind = entry["type"].choice(_SOURCES)
    return entry[kind[0].lower() + kind[1:]].required()


def _metric(entry: Field) -> Metric:
    kind = entry["type"].choice(_SOURCES)
    source, body = _SOURCES[kind], _body(entry)
    if source == "Resource":
        name = body["name"].choice((CPU, MEMORY))
    else:
        name = (body["metricName"] or body["metric"]["name"]).required().filled()
    target_type, field = _target(body)
    if target_type not in _TARGET_TYPES.get(source, ("Value", "AverageValue")):
        raise field.error(f"a metric of the type {kind} cannot have a target of the type {target_type}")
    target = field.required().integer(least=1) if target_type == "Utilization" else read_target(field, name)
    container = body["container"].required().text() if kind == "ContainerResource" else ""
    return Metric(source, name, target_type, target, container)


def _target(body: Field) -> tuple[TargetType, Field]:
    for name, target_type in _OLD_TARGET_FIELDS.items():
        if body[name].given:
            return target_type, body[name]
    target = body["target"].required()
    stated: TargetType = target["type"].choice(get_args(TargetType))
    # The controller goes by the field that is set, whatever the type says.
    given = [one for one, name in _TARGET_FIELDS.items() if target[name].given]
    target_type = given[0] if given and stated not in given else stated
    return target_type, target[_TARGET_FIELDS[target_type]]


def read_behavior(field: Field) -> ScalingBehavior | None:
    if not field.given:
        return None
    field.only("scaleUp", "scaleDown")
    return ScalingBehavior(_rules(field["scaleUp"], SCALE_UP), _rules(field["scaleDown"], SCALE_DOWN))


def _rules(field: Field, usual: ScalingRules) -> ScalingRules:
    field.only("stabilizationWindowSeconds", "policies", "selectPolicy", "tolerance")
    return ScalingRules(
        window_ms=field["stabilizationWindowSeconds"].integer(usual.window_ms // SECOND, most=3600) * SECOND,
        policies=tuple(map(_policy, field["policies"])) or usual.policies,
        select=field["selectPolicy"].choice(("Max", "Min", "Disabled"), "Max"),
        tolerance=read_load_amount(field["tolerance"], "") / 1000 if field["tolerance"].given else usual.tolerance,
    )


def _policy(field: Field) -> ScalingPolicy:
    return ScalingPolicy(
        field["type"].choice(("Pods", "Percent")),
        field["value"].required().integer(least=1),
        field["periodSeconds"].required().integer(least=1, most=1800) * SECOND,
    )
