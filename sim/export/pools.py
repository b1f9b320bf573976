"""NodePools, node classes and NodeOverlays."""

from sim.export import fields
from sim.export.fields import Calendar, Manifest, document, given
from sim.inputs.documents import AWS
from sim.model.ec2 import Ami, NetworkInterface, Subnet
from sim.model.overlays import NodeOverlay
from sim.model.pools import Budget, Disk, Kubelet, NodeClass, NodePool, Reservation
from sim.model.resources import STORAGE
from sim.model.units import format_amount

_CLASS_KINDS = {kind.lower(): kind for kind in ("EC2NodeClass", "NodeClass", "AKSNodeClass", "KWOKNodeClass")}


def pool_manifest(pool: NodePool, calendar: Calendar) -> Manifest:
    usual = NodePool("")
    node = {"nodeClassRef": class_reference(pool), "requirements": fields.expressions(pool.requirements)} | given(
        taints=fields.taints(pool.taints),
        startupTaints=fields.taints(pool.startup_taints),
        expireAfter=pool.expire_after_ms != usual.expire_after_ms and fields.duration_or_never(pool.expire_after_ms),
        terminationGracePeriod=pool.grace_ms is not None and fields.duration(pool.grace_ms),
    )
    labelled = given(labels=dict(pool.labels), annotations=fields.protection(pool.do_not_disrupt))
    disruption = {
        "consolidationPolicy": pool.policy,
        "consolidateAfter": fields.duration_or_never(pool.consolidate_after_ms),
        **({} if pool.budgets == usual.budgets else {"budgets": list(map(_budget, pool.budgets))}),
    }
    spec = given(
        replicas=pool.replicas if pool.static else None,
        weight=pool.weight or None,
        limits=fields.quantities(pool.limits),
        template=given(metadata=labelled, spec=node),
        disruption=disruption,
    )
    metadata = given(deletionTimestamp=pool.deleting and calendar.time(0))
    status = not pool.ready and {"conditions": [calendar.condition("Ready", False)]}
    return document("karpenter.sh/v1", "NodePool", pool.name, metadata, spec=spec, status=status)


def class_reference(pool: NodePool) -> Manifest:
    group, _, kind = pool.node_class_label.partition("/")
    return {"group": group, "kind": _CLASS_KINDS.get(kind, kind), "name": pool.node_class}


def _budget(budget: Budget) -> Manifest:
    length = fields.duration(budget.duration_ms) if budget.duration_ms else None
    return given(nodes=str(budget.nodes), reasons=list(budget.reasons), schedule=budget.schedule, duration=length)


def node_class_manifest(node_class: NodeClass) -> Manifest:
    """The role and the selectors, which the model drops and the API server requires, are placeholders."""
    family, group = node_class.ami_family, node_class.placement_group
    spec = given(
        role="node",
        amiFamily=family == "Custom" and family,
        amiSelectorTerms=[{"name": "custom"} if family == "Custom" else {"alias": f"{family.lower()}@latest"}],
        subnetSelectorTerms=[{"tags": {"karpenter.sh/discovery": "example"}}],
        securityGroupSelectorTerms=[{"tags": {"karpenter.sh/discovery": "example"}}],
        kubelet=_kubelet(node_class.kubelet),
        blockDeviceMappings=list(map(_disk, node_class.disks)),
        instanceStorePolicy=node_class.raid0 and "RAID0",
        networkInterfaces=list(map(_interface, node_class.interfaces)),
        cpuOptions=node_class.nested_virtualization and {"nestedVirtualization": "enabled"},
        connectionTracking=node_class.connection_tracking and {"udpTimeout": 30},
        placementGroupSelector=group and {"id": group.id},
    )
    subnets = node_class.subnets or [Subnet("", zone) for zone in node_class.zones]
    status = given(
        amis=list(map(_image, node_class.images)),
        subnets=[given(id=one.id or f"subnet-{one.zone}", zone=one.zone, zoneID=one.zone_id) for one in subnets],
        securityGroups=[{"id": name} for name in node_class.security_groups.ids],
        placementGroup=group and {"id": group.id, "strategy": group.strategy},
        capacityReservations=list(map(_reservation, node_class.reservations)),
        conditions=[given(type=kind, status="False", reason=reason) for kind, reason in node_class.failed_conditions],
    )
    return document(f"{AWS}/v1", "EC2NodeClass", node_class.name, spec=spec, status=status)


def _kubelet(kubelet: Kubelet) -> Manifest:
    return given(
        maxPods=kubelet.max_pods,
        podsPerCore=kubelet.pods_per_core,
        kubeReserved=fields.quantities(kubelet.kube_reserved),
        systemReserved=fields.quantities(kubelet.system_reserved),
        evictionHard=dict(kubelet.eviction_hard),
        evictionSoft=dict(kubelet.eviction_soft),
        evictionSoftGracePeriod=dict.fromkeys(kubelet.eviction_soft, "1m"),
    )


def _disk(disk: Disk) -> Manifest:
    size = disk.size > 0 and {"volumeSize": format_amount(STORAGE, disk.size)}
    return given(deviceName=disk.device, rootVolume=disk.root, ebs=size)


def _interface(interface: NetworkInterface) -> Manifest:
    kind = "efa-only" if interface.efa_only else "interface"
    return {"networkCardIndex": interface.card, "deviceIndex": interface.device, "interfaceType": kind}


def _image(ami: Ami) -> Manifest:
    return given(id=ami.id, requirements=fields.expressions(ami.requirements or ()))


def _reservation(reservation: Reservation) -> Manifest:
    return {
        "id": reservation.id,
        "instanceType": reservation.instance_type,
        "availabilityZone": reservation.zone,
        "availableInstanceCount": reservation.available,
    } | given(
        reservationType=reservation.kind != "default" and reservation.kind, interruptible=reservation.interruptible
    )


def overlay_manifest(overlay: NodeOverlay) -> Manifest:
    spec = {"requirements": fields.expressions(overlay.requirements)} | given(
        weight=overlay.weight or None,
        price=not overlay.is_adjustment and overlay.price,
        priceAdjustment=overlay.is_adjustment and overlay.price,
        capacity=fields.quantities(overlay.capacity),
    )
    return document("karpenter.sh/v1alpha1", "NodeOverlay", overlay.name, spec=spec)
