"""KEDA's ScaledObjects and ScaledJobs. Of a trigger, only its names and numbers are kept, as the rest may be secret."""

from collections import Counter
from typing import get_args

from msgspec.structs import replace

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.autoscalers import read_behavior, read_load_amount, read_target, renamed
from sim.inputs.kinds.workloads import read_replicas, read_time_zone
from sim.model.autoscalers import (
    Autoscaler,
    Combination,
    CronWindow,
    JobStrategy,
    Keda,
    Metric,
    ScalingBehavior,
    load_unit,
)
from sim.model.cron import parse_cron
from sim.model.resources import CPU, MEMORY
from sim.model.units import SECOND

ANNOTATION_PREFIX = "autoscaling.keda.sh/"
COMPOSITE_METRIC = "composite-metric"
_NAME_FIELDS = ("metricName", "queueName", "topic", "listName", "stream", "subscriptionName")
_TARGET_FIELDS = (
    *("threshold", "targetValue", "value", "queueLength", "lagThreshold"),
    *("listLength", "messageCount", "targetMetricValue", "targetQueryValue", "queryValue"),
    *("subscriptionSize", "targetQueueSize", "shardCount", "blobCount", "objectCount"),
    *("targetObjectCount", "queueDepth", "lagCount", "pendingEntriesCount", "streamLength"),
    *(
        "msgBacklogThreshold",
        "unprocessedEventThreshold",
        "depthThreshold",
        "thresholdValue",
        "targetPipelinesQueueLength",
    ),
    *("targetWorkflowQueueLength", "messageCountTarget", "targetPendingRequests"),
)
"""Each scaler has its own name for the amount that one pod should take."""
_ACTIVATION_FIELDS = (
    *(f"activation{name[0].upper()}{name[1:]}" for name in _TARGET_FIELDS),
    *("activationTargetQueueLength", "activationLength", "activationTargetQueueDepth"),
)
TRIGGER_FIELDS = (
    *("start", "end", "timezone", "desiredReplicas", "containerName", "type"),
    *(*_NAME_FIELDS, *_TARGET_FIELDS, *_ACTIVATION_FIELDS),
)
"""All that is read of a trigger's metadata."""
_DEFAULT_TARGETS = {
    **dict.fromkeys(("aws-sqs-queue", "azure-queue", "azure-servicebus", "azure-blob", "temporal"), 5),
    **dict.fromkeys(("redis", "redis-cluster", "redis-sentinel", "redis-streams"), 5),
    **dict.fromkeys(("kafka", "apache-kafka", "nats-jetstream", "pulsar", "gcp-pubsub", "activemq"), 10),
    **dict.fromkeys(("aws-kinesis-stream", "aws-dynamodb-streams"), 2),
    **dict.fromkeys(("azure-pipelines", "github-runner", "selenium-grid"), 1),
    "artemis-queue": 10,
    "rabbitmq": 20,
    "ibmmq": 20,
    "azure-eventhub": 64,
    "gcp-storage": 100,
}
_DEFAULT_MAX_REPLICAS = 100


def read_keda(document: Document, start_ms: int) -> Autoscaler:
    spec = document["spec"]
    least = read_replicas(spec["minReplicaCount"])
    most = read_replicas(spec["maxReplicaCount"], _DEFAULT_MAX_REPLICAS)
    if document.kind == "ScaledObject" and most < max(1, least):
        raise spec["maxReplicaCount"].error(f"must be at least 1 and at least minReplicaCount, and is {most}")
    if spec["idleReplicaCount"].given and spec["idleReplicaCount"].integer() >= least:
        raise spec["idleReplicaCount"].error("must be less than minReplicaCount")
    metrics = [_trigger(trigger, index) for index, trigger in enumerate(spec["triggers"].required())]
    combined = _with_formula(_named_apart(metrics), spec["advanced"]["scalingModifiers"])
    return Autoscaler(document.key, least, most, tuple(combined), _behavior(document), _settings(document, start_ms))


def _settings(document: Document, start_ms: int) -> Keda:
    spec, strategy = document["spec"], document["spec"]["scalingStrategy"]
    held = document.annotation(ANNOTATION_PREFIX + "paused-replicas")
    share = "customScalingRunningJobPercentage"
    named: JobStrategy = strategy["strategy"].choice(get_args(JobStrategy), "default")
    return Keda(
        polling_ms=spec["pollingInterval"].integer(30, least=1) * SECOND,
        cooldown_ms=spec["cooldownPeriod"].integer(300) * SECOND,
        initial_cooldown_ms=0 if document.stored else spec["initialCooldownPeriod"].integer() * SECOND,
        idle_replicas=spec["idleReplicaCount"].integer() if spec["idleReplicaCount"].given else None,
        last_active_ms=document["status"]["lastActiveTime"].time_ms(start_ms),
        paused=held.given or _is_set(document, "paused"),
        paused_replicas=_count(held) if held.given else None,
        strategy="default" if named == "custom" and not strategy[share].given else named,
        queue_deduction=strategy["customScalingQueueLengthDeduction"].integer(),
        running_share=read_load_amount(strategy[share], "") / 1000 if strategy[share].given else 0.0,
        combination=strategy["multipleScalersCalculation"].choice(get_args(Combination), "max"),
    )


def _is_set(document: Document, annotation: str) -> bool:
    return str(document.annotation(ANNOTATION_PREFIX + annotation).value).lower() in ("true", "t", "1")


def _count(field: Field) -> int:
    """KEDA's counts are text."""
    text = str(field.required().value)
    return read_replicas(field.holding(int(text) if text.isascii() and text.isdigit() and len(text) < 20 else text))


def _behavior(document: Document) -> ScalingBehavior | None:
    behavior = read_behavior(document["spec"]["advanced"]["horizontalPodAutoscalerConfig"]["behavior"])
    for annotation, direction in (("paused-scale-out", "up"), ("paused-scale-in", "down")):
        if _is_set(document, annotation):
            behavior = behavior or ScalingBehavior()
            behavior = replace(behavior, **{direction: replace(getattr(behavior, direction), select="Disabled")})
    return behavior


def _trigger(trigger: Field, index: int) -> Metric:
    kind, metadata = trigger["type"].required().filled(), trigger["metadata"]
    if kind in (CPU, MEMORY):
        return _resource_trigger(kind, trigger)
    if kind == "cron":
        return Metric("External", kind, "AverageValue", load_unit(kind), cron=_cron_window(metadata))
    names = [trigger["name"].text(), *(metadata[name].text() for name in _NAME_FIELDS), kind, f"s{index}"]
    name, *aliases = dict.fromkeys(filter(None, names))
    activations = [metadata[key] for key in _ACTIVATION_FIELDS if metadata[key]]
    return Metric(
        source="External",
        name=name,
        target_type=trigger["metricType"].choice(("AverageValue", "Value"), "AverageValue"),
        target=_target(kind, metadata, name),
        aliases=tuple(aliases),
        activation=read_load_amount(activations[0], name) if activations else 0,
    )


def _named_apart(triggers: list[Metric]) -> list[Metric]:
    """Triggers that would share a name each take one that no other has, which at worst is KEDA's number."""
    firsts = Counter(trigger.name for trigger in triggers)
    every = Counter(name for trigger in triggers for name in trigger.names)
    own = [
        next((name for name in one.aliases if every[name] == 1), one.name) if firsts[one.name] > 1 else one.name
        for one in triggers
    ]
    return renamed(triggers, own)


def _target(kind: str, metadata: Field, name: str) -> int:
    if field := next((metadata[key] for key in _TARGET_FIELDS if metadata[key]), None):
        return read_target(field, name)
    if kind not in _DEFAULT_TARGETS:
        metadata.notes.assumptions.add(
            f"KEDA's {kind} trigger asks for one pod for each unit of load", metadata.origin.subject
        )
    return _DEFAULT_TARGETS.get(kind, 1) * load_unit(name)


def _resource_trigger(resource: str, trigger: Field) -> Metric:
    metadata = trigger["metadata"]
    container, value = metadata["containerName"].text(), metadata["value"]
    if (trigger["metricType"] or metadata["type"]).choice(("Utilization", "AverageValue")) == "AverageValue":
        return Metric("Resource", resource, "AverageValue", read_target(value, resource), container)
    return Metric("Resource", resource, "Utilization", value.holding(_count(value)).integer(least=1), container)


def _cron_window(metadata: Field) -> CronWindow:
    start, end = metadata["start"], metadata["end"]
    if start.parsed(parse_cron) == end.parsed(parse_cron):
        raise end.error("must differ from start")
    zone = read_time_zone(metadata["timezone"], metadata["timezone"].required().filled())
    return CronWindow(start.text(), end.text(), zone, _count(metadata["desiredReplicas"]))


def _with_formula(metrics: list[Metric], modifiers: Field) -> list[Metric]:
    """A formula replaces all triggers but CPU and memory with one metric."""
    if not modifiers["formula"]:
        return metrics
    modifiers.unmodelled(f"the formula of scalingModifiers (give its result as the load of {COMPOSITE_METRIC})")
    activation = modifiers["activationTarget"]
    composite = Metric(
        source="External",
        name=COMPOSITE_METRIC,
        target_type=modifiers["metricType"].choice(("AverageValue", "Value"), "AverageValue"),
        target=read_target(modifiers["target"], COMPOSITE_METRIC),
        activation=read_load_amount(activation, COMPOSITE_METRIC) if activation else 0,
    )
    return [composite, *(metric for metric in metrics if metric.source == "Resource")]
