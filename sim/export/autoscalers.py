"""Autoscalers, the strategies of Argo Rollouts, quotas and load, as manifests."""

from msgspec.structs import replace

from sim.export import fields
from sim.export.fields import Manifest, document, given
from sim.inputs.kinds.keda import ANNOTATION_PREFIX
from sim.model.autoscalers import Autoscaler, Keda, Metric, ScalingBehavior, ScalingRules
from sim.model.load import format_load, request_of
from sim.model.quotas import ResourceQuota
from sim.model.resources import CPU, MEMORY
from sim.model.rollouts import CanaryStep, RolloutPlan
from sim.model.timeline import Load
from sim.model.units import SECOND, format_amount
from sim.model.workloads import Workload


def autoscaler_manifests(workload: Workload) -> list[Manifest]:
    """The HPA or ScaledObject of a workload, if it has one. A ScaledJob is its own autoscaler."""
    autoscaler = workload.autoscaler
    if autoscaler is None and workload.min_replicas:  # in a run that an earlier release stored
        ceiling = max(workload.min_replicas, workload.replicas or 0)
        autoscaler = Autoscaler(f"hpa/{workload.name}", workload.min_replicas, ceiling)
    if autoscaler is None or workload.traits.is_batch:
        return []
    autoscaler = replace(
        autoscaler, metrics=tuple(_of_whole_pod(one, workload, autoscaler) for one in autoscaler.metrics)
    )
    own = {"apiVersion": workload.traits.api_version, "kind": workload.kind, "name": workload.name.partition("/")[2]}
    name = autoscaler.key.partition("/")[2]
    behavior = autoscaler.behavior and _behavior(autoscaler.behavior)
    if keda := autoscaler.keda:
        advanced = behavior and {"horizontalPodAutoscalerConfig": {"behavior": behavior}}
        spec = {"scaleTargetRef": own} | keda_spec(autoscaler, keda) | _scaling_to_zero(keda) | given(advanced=advanced)
        return [document("keda.sh/v1alpha1", "ScaledObject", name, keda_metadata(keda), spec=spec)]
    spec = {"scaleTargetRef": own, "minReplicas": autoscaler.min_replicas, "maxReplicas": autoscaler.max_replicas}
    spec |= given(metrics=list(map(_metric, autoscaler.metrics)), behavior=behavior)
    return [document("autoscaling/v2", "HorizontalPodAutoscaler", name, spec=spec)]


def _of_whole_pod(metric: Metric, workload: Workload, autoscaler: Autoscaler) -> Metric:
    """A pod is written with one container, so a share of only a part of its requests becomes an amount."""
    request = request_of(workload.template, autoscaler, metric)
    if metric.target_type == "Utilization" and request not in (0, workload.template.requests.get(metric.name)):
        return replace(metric, target_type="AverageValue", target=request * metric.target // 100 or 1, container="")
    return replace(metric, container="")


def _metric(metric: Metric) -> Manifest:
    field = {"Utilization": "averageUtilization", "AverageValue": "averageValue", "Value": "value"}[metric.target_type]
    value = metric.target if metric.target_type == "Utilization" else format_load(metric.name, metric.target)
    named = {"name": metric.name} if metric.source == "Resource" else {"metric": {"name": metric.name}}
    described = given(describedObject=metric.source == "Object" and {"kind": "Service", "name": "any"})
    body = named | described | {"target": {"type": metric.target_type, field: value}}
    return {"type": metric.source, metric.source.lower(): body}


def _behavior(behavior: ScalingBehavior) -> Manifest:
    return {"scaleUp": _rules(behavior.up), "scaleDown": _rules(behavior.down)}


def _rules(rules: ScalingRules) -> Manifest:
    policies = [{"type": p.unit, "value": p.value, "periodSeconds": p.period_ms // SECOND} for p in rules.policies]
    return given(
        stabilizationWindowSeconds=rules.window_ms // SECOND,
        selectPolicy=rules.select,
        policies=policies,
        tolerance=rules.tolerance != ScalingBehavior().up.tolerance and str(rules.tolerance),
    )


def keda_metadata(keda: Keda) -> Manifest:
    held = keda.paused_replicas is not None and str(keda.paused_replicas)
    annotations = given(**{"paused": keda.paused and "true", "paused-replicas": held})
    return given(annotations={ANNOTATION_PREFIX + name: value for name, value in annotations.items()})


def keda_spec(autoscaler: Autoscaler, keda: Keda) -> Manifest:
    """What a ScaledObject and a ScaledJob share, and the latter's strategy."""
    is_custom = keda.strategy == "custom"
    strategy = given(
        strategy=keda.strategy != "default" and keda.strategy,
        customScalingQueueLengthDeduction=is_custom and keda.queue_deduction,
        customScalingRunningJobPercentage=is_custom and str(keda.running_share),
        multipleScalersCalculation=keda.combination != "max" and keda.combination,
    )
    return given(
        minReplicaCount=autoscaler.min_replicas,
        maxReplicaCount=autoscaler.max_replicas,
        pollingInterval=keda.polling_ms // SECOND,
        scalingStrategy=strategy,
        triggers=list(map(_trigger, autoscaler.metrics)),
    )


def _scaling_to_zero(keda: Keda) -> Manifest:
    return given(
        cooldownPeriod=keda.cooldown_ms // SECOND,
        initialCooldownPeriod=keda.initial_cooldown_ms // SECOND or None,
        idleReplicaCount=keda.idle_replicas,
    )


def _trigger(metric: Metric) -> Manifest:
    if cron := metric.cron:
        window = {"start": cron.start, "end": cron.end, "timezone": cron.time_zone}
        return {"type": "cron", "metadata": window | {"desiredReplicas": str(cron.replicas)}}
    value = str(metric.target) if metric.target_type == "Utilization" else format_load(metric.name, metric.target)
    if metric.source == "Resource":
        return {"type": metric.name, "metricType": metric.target_type, "metadata": {"value": value}}
    numbers = {"threshold": value} | given(
        activationThreshold=bool(metric.activation) and str(metric.activation / 1000)
    )
    return {"type": "external", "name": metric.name, "metricType": metric.target_type, "metadata": numbers}


def rollout_strategy(workload: Workload, plan: RolloutPlan) -> Manifest:
    delay = given(scaleDownDelaySeconds=plan.routes_traffic and plan.scale_down_delay_ms // SECOND)
    if plan.blue_green:
        preview, *pauses = plan.steps
        waits = given(previewReplicaCount=preview.kind == "canaryReplicas" and preview.value)
        for pause in pauses:
            waits |= {"autoPromotionSeconds": pause.value // SECOND} if pause.value else {"autoPromotionEnabled": False}
        return {"blueGreen": {"activeService": "active"} | waits | delay}
    canary = given(
        maxSurge=workload.rollout.max_surge,
        maxUnavailable=workload.rollout.max_unavailable,
        steps=list(map(_step, plan.steps)),
        trafficRouting=plan.routes_traffic and {"smi": {}},
        dynamicStableScale=plan.dynamic_stable_scale,
        minPodsPerReplicaSet=plan.min_pods != 1 and plan.min_pods,
    )
    return {"canary": canary | delay}


def _step(step: CanaryStep) -> Manifest:
    match step.kind:
        case "setWeight":
            return {"setWeight": step.value}
        case "pause":
            return {"pause": given(duration=step.value is not None and fields.duration(step.value))}
        case "canaryWeight":
            return {"setCanaryScale": {"weight": step.value}}
        case "canaryReplicas":
            return {"setCanaryScale": {"replicas": step.value}}
        case "matchTrafficWeight":
            return {"setCanaryScale": {"matchTrafficWeight": True}}
    return {"pause": {"duration": 0}}


def quota_manifest(quota: ResourceQuota) -> Manifest:
    hard = {name: format_amount(name.partition(".")[2], amount) for name, amount in quota.hard.items()}
    scopes = [given(scopeName=one.key, operator=one.operator, values=list(one.values)) for one in quota.scopes]
    spec = {"hard": hard} | given(scopeSelector=given(matchExpressions=scopes))
    return document("v1", "ResourceQuota", quota.name, spec=spec)


def load_entries(action: Load) -> list[Manifest]:
    entries = []
    for key, load in action.by_workload().items():
        amounts = {name: format_load(name, amount) for name, amount in load.items()}
        resources = {name: amounts.pop(name) for name in (CPU, MEMORY) if name in amounts}
        rest = given(metrics=amounts, over=bool(action.over_ms) and fields.duration(action.over_ms))
        entries.append({"load": {"target": key} | resources | rest})
    return entries
