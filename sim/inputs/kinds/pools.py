"""NodePools, of v1 or v1beta1."""

from typing import get_args

from sim.inputs.documents import AUTO_MODE, AWS, Document, holds, is_true
from sim.inputs.fields import Field
from sim.inputs.kinds.revisions import digest
from sim.inputs.kinds.selectors import read_node_labels, read_requirements, read_taints
from sim.inputs.kinds.workloads import read_replicas
from sim.model.cron import parse_cron
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.pools import Budget, NodePool, Policy, Reason
from sim.model.resources import NODES
from sim.model.units import HOUR
from sim.model.values import fingerprint

_POLICIES: tuple[Policy, ...] = get_args(Policy)


def read_pool(document: Document) -> NodePool:
    spec, template = document["spec"], document["spec"]["template"]
    node = template["spec"]
    disruption = spec["disruption"]
    annotations = template["metadata"]["annotations"]
    group, kind = class_type(document)
    labels = read_node_labels(template["metadata"]["labels"])
    if group == AUTO_MODE:
        labels = labels.plus({f"{AUTO_MODE}/compute-type": "auto"})
    _report_approximations(document, group)
    if spec["replicas"].given:
        _validate_static(spec)
    expiry = node["expireAfter"] if node["expireAfter"].given else disruption["expireAfter"]  # as v1beta1 has it
    return NodePool(
        name=document.name,
        requirements=read_requirements(node["requirements"]),
        labels=labels,
        taints=read_taints(node["taints"]),
        startup_taints=read_taints(node["startupTaints"]),
        annotations_hash=fingerprint({k: digest(v.value) for k, v in annotations.entries()}) if annotations else "",
        do_not_disrupt=is_true(annotations[DO_NOT_DISRUPT]),
        node_class=f"{class_name(document)}-{document.name}" if node["kubelet"] else class_name(document),
        node_class_label=f"{group}/{kind.lower()}",
        expire_after_ms=duration_or_never(expiry, 720 * HOUR),
        grace_ms=duration_or_never(node["terminationGracePeriod"], None),
        weight=spec["weight"].integer(most=100),
        limits=spec["limits"].resources(signed=document.stored),
        policy=_policy(document),
        consolidate_after_ms=duration_or_never(disruption["consolidateAfter"], 0),
        budgets=tuple(map(_budget, disruption["budgets"])) if disruption["budgets"].given else (Budget("10%"),),
        ready=not document["status"]["conditions"] or holds(document.condition("Ready")),
        deleting=bool(document["metadata"]["deletionTimestamp"]),
        static=spec["replicas"].given,
        replicas=read_replicas(spec["replicas"]),
    )


def _report_approximations(pool: Document, class_group: str) -> None:
    if class_group == AUTO_MODE:
        pool.notes.warnings.add("EKS Auto Mode is simulated as Karpenter on EC2, without its fee", pool.key)
    if pool.version == "v1beta1":
        pool.notes.warnings.add("converted from v1beta1", pool.key)


def _validate_static(spec: Field) -> None:
    if spec["weight"].given:
        raise spec["weight"].error("the API server refuses a weight in a pool that has replicas: remove one of the two")
    for name, limit in spec["limits"].entries():
        if name != NODES:
            raise limit.error("the API server refuses any limit but nodes in a pool that has replicas")


def check_same_mode(earlier: Document | None, later: Document, change: Field) -> None:
    """Raises if a change makes a NodePool static or dynamic."""
    if earlier and later.kind == "NodePool" and earlier["spec"]["replicas"].given != later["spec"]["replicas"].given:
        raise change.error(
            f"the API server refuses to add or remove the spec.replicas of {later.key}: create another pool instead"
        )


def class_name(pool: Document) -> str:
    return class_reference(pool)["name"].text("default")


def check_provider(pool: Document) -> None:
    """The built-in catalog is EC2's."""
    group, kind = class_type(pool)
    if group not in (AWS, AUTO_MODE):
        raise class_reference(pool).error(
            f"{kind} is another provider's node class: give an InstanceCatalog with that provider's instance types"
        )


def duration_or_never(field: Field, default: int | None) -> int | None:
    if not field.given:
        return default
    return None if field.value == "Never" else field.duration_ms()


def class_reference(pool: Document) -> Field:
    return pool["spec"]["template"]["spec"]["nodeClassRef"]


def class_type(pool: Document) -> tuple[str, str]:
    reference = class_reference(pool)
    kind = reference["kind"].filled("EC2NodeClass")
    group = reference["group"].filled(reference["apiVersion"].filled()).partition("/")[0]
    return group or {"EC2NodeClass": AWS, "NodeClass": AUTO_MODE}.get(kind, "karpenter.sh"), kind


def _policy(pool: Document) -> Policy:
    policy = pool["spec"]["disruption"]["consolidationPolicy"]
    if pool.version == "v1beta1" and policy.value == "WhenUnderutilized":
        return "WhenEmptyOrUnderutilized"
    return policy.choice(_POLICIES, "WhenEmptyOrUnderutilized")


def _budget(field: Field) -> Budget:
    schedule = field["schedule"].filled()
    try:
        if schedule:
            parse_cron(schedule)
    except ValueError as error:
        field["schedule"].warn(f"{error}, so Karpenter disrupts no node of this pool")
    if bool(schedule) != field["duration"].given:
        field.warn("schedule and duration go together, and the API server refuses one alone")
    reasons = tuple(reason.choice(get_args(Reason)) for reason in field["reasons"])
    return Budget(field["nodes"].count_or_percent("10%"), reasons, schedule, field["duration"].duration_ms())
