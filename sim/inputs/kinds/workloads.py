"""Controllers of pods, and the objects that select pods."""

from typing import get_args

from sim.inputs.documents import Document, holds
from sim.inputs.fields import Field
from sim.inputs.kinds.agents import read_agent_words
from sim.inputs.kinds.owners import OwnerResolver
from sim.inputs.kinds.pod_network import read_pod_network
from sim.inputs.kinds.rollouts import read_plan, read_rollout_strategy
from sim.inputs.kinds.selectors import read_selector
from sim.inputs.kinds.shapes import RUN_TIME, START_TIME
from sim.inputs.kinds.volumes import storage_class_of
from sim.inputs.limits import REPLICAS
from sim.model import cron
from sim.model.autoscalers import Autoscaler
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.units import SECOND
from sim.model.workload_kinds import traits_of
from sim.model.workloads import JobSpec, Kind, Namespace, Pdb, Service, UpdateStrategy, VolumeTemplate, Workload

_UNMODELLED_IN_JOBS = ("activeDeadlineSeconds", "backoffLimitPerIndex", "successPolicy")


def replicas_field(workload: Document) -> str:
    """The field of its spec that holds its count of pods."""
    return traits_of(workload.kind).count_field


def read_replicas(field: Field, default: int = 0) -> int:
    if type(field.value) in (int, float) and field.value > REPLICAS.most:
        raise field.error(REPLICAS.exceeded)
    return field.integer(default)


def read_workload(
    document: Document, owners: OwnerResolver, autoscaler: Autoscaler | None = None, start_ms: int = 0
) -> Workload:
    spec, pod_spec = document["spec"], document.pod_template()["spec"]
    if not document.stored:
        _validate(document)
    if pod_spec["nodeName"]:
        document.unmodelled("nodeName in a pod template")
    if spec["ordinals"]["start"]:
        document.unmodelled("a StatefulSet's first ordinal")
    mounted = [volume["persistentVolumeClaim"] for volume in pod_spec["volumes"]]
    return Workload(
        name=document.name,
        kind=document["kind"].choice(get_args(Kind)),
        template=owners.template(document),
        revision=owners.revision(document),
        replicas=_replicas(document),
        rollout=_rollout(document),
        ordered=spec["podManagementPolicy"].choice(("OrderedReady", "Parallel"), "OrderedReady") == "OrderedReady",
        volumes=tuple(f"{document.namespace}/{claim['claimName'].required().text()}" for claim in mounted if claim),
        volume_templates=_volume_templates(document),
        batch=_batch(document) if traits_of(document.kind).is_batch else None,
        parent=document.owner_key if traits_of(document.controller[0]).job_path else "",
        autoscaler=autoscaler,
        plan=read_plan(document, owners, start_ms) if document.kind == "Rollout" else None,
        pod_network=read_pod_network(document),
        agent_words=read_agent_words(document),
    )


def _validate(manifest: Document) -> None:
    template, selector = manifest.pod_template(), manifest["spec"]["selector"]
    template["spec"]["containers"].required()
    wanted = read_selector(selector)
    if wanted is not None and not wanted.matches(template["metadata"]["labels"].labels()):
        raise selector.error("does not match the labels of the pod template")
    for name in (DO_NOT_DISRUPT, RUN_TIME, START_TIME):
        if manifest.annotation(name).given and not template["metadata"]["annotations"][name].given:
            manifest.annotation(name).warn("has no effect here: it belongs on the pod template")


def _replicas(document: Document) -> int | None:
    traits, replicas = traits_of(document.kind), document["spec"]["replicas"]
    if traits.is_batch:
        return read_replicas(document.workload_spec()["parallelism"], 1)
    return read_replicas(replicas) if replicas.given and traits.has_replicas else None


def _rollout(document: Document) -> UpdateStrategy:
    min_ready_ms = document["spec"]["minReadySeconds"].integer() * SECOND
    read = _STRATEGY_READERS.get(document.kind)
    return read(document, min_ready_ms) if read else UpdateStrategy("OnDelete", min_ready_ms=min_ready_ms)


def _deployment_strategy(document: Document, min_ready_ms: int) -> UpdateStrategy:
    spec = document["spec"]
    if spec["paused"].flag():
        document.unmodelled("a paused rollout (it goes on)")
    strategy, rolling = spec["strategy"]["type"], spec["strategy"]["rollingUpdate"]
    surge, unavailable = (rolling[name].count_or_percent("25%") for name in ("maxSurge", "maxUnavailable"))
    recreates = strategy.choice(("RollingUpdate", "Recreate"), "RollingUpdate") == "Recreate"
    return UpdateStrategy("Recreate" if recreates else "RollingUpdate", surge, unavailable, min_ready_ms)


def _update_strategy(document: Document, min_ready_ms: int) -> UpdateStrategy:
    spec = document["spec"]
    strategy = spec["updateStrategy"]["type"]
    rolling = spec["updateStrategy"]["rollingUpdate"]
    surge = rolling["maxSurge"].count_or_percent(0)
    unavailable = rolling["maxUnavailable"].count_or_percent(1)
    waits = strategy.choice(("RollingUpdate", "OnDelete"), "RollingUpdate") == "OnDelete"
    partition = rolling["partition"].integer()
    return UpdateStrategy("OnDelete" if waits else "RollingUpdate", surge, unavailable, min_ready_ms, partition)


_STRATEGY_READERS = {
    "Deployment": _deployment_strategy,
    "StatefulSet": _update_strategy,
    "DaemonSet": _update_strategy,
    "Rollout": read_rollout_strategy,
}
"""A kind that is not here never replaces its pods for a new template."""


def _volume_templates(document: Document) -> tuple[VolumeTemplate, ...]:
    lasting = [
        VolumeTemplate(claim["metadata"]["name"].required().text(), storage_class_of(claim))
        for claim in document["spec"]["volumeClaimTemplates"]
    ]
    ephemeral = [
        VolumeTemplate(
            volume["name"].text(), storage_class_of(volume["ephemeral"]["volumeClaimTemplate"]), ephemeral=True
        )
        for volume in document.pod_template()["spec"]["volumes"]
        if volume["ephemeral"]
    ]
    return (*lasting, *ephemeral)


def _batch(document: Document) -> JobSpec:
    spec, job = document["spec"], document.workload_spec()
    for name in _UNMODELLED_IN_JOBS:
        if job[name].given:
            document.unmodelled(name)
    is_work_queue = job["parallelism"].given and not job["completions"].given
    schedule, time_zone = _schedule(spec) if traits_of(document.kind).scheduled else ("", "UTC")
    return JobSpec(
        completions=None if is_work_queue else read_replicas(job["completions"], 1),
        backoff_limit=job["backoffLimit"].integer(6),
        ignores_disruption=any(
            rule["action"].value == "Ignore" and condition["type"].value == "DisruptionTarget"
            for rule in job["podFailurePolicy"]["rules"]
            for condition in rule["onPodConditions"]
        ),
        succeeded=document["status"]["succeeded"].integer(),
        finished=is_finished(document),
        suspended=spec["suspend"].flag(),
        schedule=schedule,
        time_zone=time_zone,
        concurrency=spec["concurrencyPolicy"].choice(("Allow", "Forbid", "Replace"), "Allow"),
    )


def is_finished(job: Document) -> bool:
    return any(holds(job.condition(name)) for name in ("Complete", "Failed"))


def _schedule(spec: Field) -> tuple[str, str]:
    schedule = spec["schedule"].required().filled()
    time_zone = spec["timeZone"].filled("UTC")
    if schedule.startswith(("TZ=", "CRON_TZ=")):
        time_zone, _, schedule = schedule.partition("=")[2].partition(" ")
    spec["schedule"].holding(schedule).parsed(cron.parse_cron)
    return schedule, read_time_zone(spec["timeZone"], time_zone)


def read_time_zone(field: Field, name: str) -> str:
    try:
        cron.time_zone(name)
    except (KeyError, ValueError, OSError):
        raise field.error("is not a time zone that this machine knows, such as Europe/Paris") from None
    return name


def read_pdb(document: Document) -> Pdb:
    spec, status = document["spec"], document["status"]
    least, most = spec["minAvailable"], spec["maxUnavailable"]
    if least.given and most.given and not document.stored:
        raise spec.error("give minAvailable or maxUnavailable, not both")
    policy = spec["unhealthyPodEvictionPolicy"].choice(("IfHealthyBudget", "AlwaysAllow"), "IfHealthyBudget")
    selects_nothing = document.version == "v1beta1" and not spec["selector"]  # in v1, an empty selector is every pod
    return Pdb(
        name=document.name,
        selector=None if selects_nothing else read_selector(spec["selector"]),
        min_available=least.count_or_percent() if least.given else None,
        max_unavailable=most.count_or_percent() if most.given else None,
        always_evicts_unhealthy=policy == "AlwaysAllow",
        given_allowed=status["disruptionsAllowed"].integer(),
        given_expected=status["expectedPods"].integer() if status["expectedPods"].given else None,
    )


def read_service(document: Document) -> Service:
    return Service(document.name, document["spec"]["selector"].labels())


def read_namespace(document: Document) -> Namespace:
    labels = document["metadata"]["labels"].labels()
    return Namespace(document.name, labels.plus({"kubernetes.io/metadata.name": document.name}))
