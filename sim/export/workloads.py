"""Controllers of pods."""

from sim.export import fields
from sim.export.autoscalers import keda_metadata, keda_spec, rollout_strategy
from sim.export.fields import Manifest, document, given
from sim.export.shapes import pod_template
from sim.model.load import limit_of
from sim.model.pod_network import MAX_INTERFACES, SWITCHES, PodNetwork
from sim.model.rollouts import RolloutPlan
from sim.model.selectors import Selector
from sim.model.units import SECOND
from sim.model.workload_kinds import traits_of
from sim.model.workloads import JobSpec, UpdateStrategy, VolumeTemplate, Workload

REVISION = "karpsim/revision"
"""An annotation that tells apart templates which differ only in what the model drops, such as an image."""

_IGNORE_DISRUPTION = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}


def api_version(kind: str) -> str:
    return "v1" if kind == "Node" else traits_of(kind).api_version


def workload_manifest(workload: Workload, *, marked: bool = False) -> Manifest:
    """If `marked`, its template names its revision, so that a change of that alone still rolls its pods."""
    template = _template(workload, marked)
    parent_kind = "CronJob" if workload.parent.startswith("cronjob/") else "ScaledJob"
    metadata = given(
        ownerReferences=workload.parent and fields.owned_by(api_version(parent_kind), parent_kind, workload.parent)
    )
    if workload.batch and workload.autoscaler and workload.autoscaler.keda:
        metadata |= keda_metadata(workload.autoscaler.keda)
    parts = _batch(workload, workload.batch, template) if workload.batch else {"spec": _replicated(workload, template)}
    return document(api_version(workload.kind), workload.kind, workload.name, metadata, **parts)


def mounts(claims: tuple[str, ...]) -> list[Manifest]:
    return [
        {"name": f"volume-{number}", "persistentVolumeClaim": {"claimName": key.partition("/")[2]}}
        for number, key in enumerate(claims, start=1)
    ]


def claim_spec(storage_class: str | None) -> Manifest:
    named = {} if storage_class is None else {"storageClassName": storage_class}
    return named | {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def _template(workload: Workload, marked: bool) -> Manifest:
    template = pod_template(workload.template)
    for container in template["spec"]["containers"][:1]:
        _add_limits(container, workload)
    ephemeral = [_ephemeral(volume) for volume in workload.volume_templates if volume.ephemeral]
    template["spec"] |= given(volumes=[*mounts(workload.volumes), *ephemeral])
    if workload.pod_network:
        template["spec"]["containers"][0] |= given(env=_cni_environment(workload.pod_network))
    if workload.agent_words:
        template["spec"]["containers"][0]["image"] = "-".join(workload.agent_words)
    if marked:
        template["metadata"].setdefault("annotations", {})[REVISION] = workload.revision
    return template


def _cni_environment(network: PodNetwork) -> list[Manifest]:
    values = {variable: "true" for field, variable in SWITCHES.items() if getattr(network, field)}
    if network.max_interfaces:
        values[MAX_INTERFACES] = str(network.max_interfaces)
    return [{"name": name, "value": value} for name, value in values.items()]


def _add_limits(container: Manifest, workload: Workload) -> None:
    """They cap the usage that its autoscaler sees."""
    autoscaler = workload.autoscaler
    for metric in autoscaler.metrics if autoscaler else ():
        if autoscaler and metric.source == "Resource" and (limit := limit_of(autoscaler, metric)):
            limit = max(limit, workload.template.requests.get(metric.name, 0))
            container.setdefault("resources", {}).setdefault("limits", {}).update(
                fields.quantities({metric.name: limit})
            )


def _ephemeral(volume: VolumeTemplate) -> Manifest:
    return {"name": volume.name, "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(volume.storage_class)}}}


def _replicated(workload: Workload, template: Manifest) -> Manifest:
    """The spec of any kind but a Job or a CronJob."""
    shape = workload.template
    chosen = Selector(shape.labels) if workload.traits.per_node else shape.controller_selector
    claims = [
        {"metadata": {"name": volume.name}, "spec": claim_spec(volume.storage_class)}
        for volume in workload.volume_templates
        if not volume.ephemeral
    ]
    rest = given(
        minReadySeconds=workload.rollout.min_ready_ms // SECOND or None,
        podManagementPolicy=not workload.ordered and "Parallel",
        template=template,
        volumeClaimTemplates=claims,
    )
    return given(replicas=workload.replicas) | fields.selector("selector", chosen) | _strategy(workload) | rest


def _strategy(workload: Workload) -> Manifest:
    field = workload.traits.strategy_field
    if not field:
        return {}
    if workload.kind == "Rollout":
        return {field: rollout_strategy(workload, workload.plan or RolloutPlan())}
    rollout = workload.rollout
    usual = UpdateStrategy() if workload.traits.owns_replica_sets else UpdateStrategy(max_surge=0, max_unavailable=1)
    rolling = given(
        maxSurge=rollout.max_surge != usual.max_surge and rollout.max_surge,
        maxUnavailable=rollout.max_unavailable != usual.max_unavailable and rollout.max_unavailable,
        partition=rollout.partition or None,
    )
    strategy = given(type=rollout.strategy != usual.strategy and rollout.strategy, rollingUpdate=rolling)
    return given(**{field: strategy})


def _batch(workload: Workload, batch: JobSpec, template: Manifest) -> Manifest:
    job = given(
        parallelism=workload.replicas,
        completions=batch.completions,
        backoffLimit=batch.backoff_limit,
        podFailurePolicy=batch.ignores_disruption and {"rules": [_IGNORE_DISRUPTION]},
        template=template,
    )
    if workload.autoscaler and workload.autoscaler.keda:
        return {"spec": {"jobTargetRef": job} | keda_spec(workload.autoscaler, workload.autoscaler.keda)}
    if workload.traits.scheduled:
        timing = given(schedule=batch.schedule, timeZone=batch.time_zone, concurrencyPolicy=batch.concurrency)
        return {"spec": timing | given(suspend=batch.suspended, jobTemplate={"spec": job})}
    is_complete = batch.succeeded >= (1 if batch.completions is None else batch.completions)
    ended = batch.finished and [{"type": "Complete" if is_complete else "Failed", "status": "True"}]
    status = given(succeeded=batch.succeeded or None, conditions=ended)
    return {"spec": given(suspend=batch.suspended) | job, "status": status}
