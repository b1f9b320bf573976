"""A whole cluster at one instant, as objects from which a run starts in the same state."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from sim.cloud.provider import Provider
from sim.export import fields
from sim.export.autoscalers import load_entries
from sim.export.buffers import pod_template_manifests
from sim.export.fields import Calendar, Manifest, given
from sim.export.nodes import node_manifests
from sim.export.objects import manifest_of
from sim.export.pods import pod_manifest, workload_manifests
from sim.export.scenario import catalog_manifest, scenario_manifest
from sim.export.shapes import priority_classes
from sim.model.catalog import Catalog, Offering
from sim.model.objects import Object
from sim.model.pools import NodeClass
from sim.model.timeline import NO_CAPACITY, Load, Outage
from sim.model.workloads import Workload
from sim.state.cluster import Cluster


def state_manifests(provider: Provider) -> Iterator[Manifest]:
    """What controllers only remember, such as a command in flight, is lost, as it is when Karpenter restarts."""
    cluster, calendar = provider.cluster, Calendar(provider.cluster.start_ms)
    yield _scenario(provider)
    for catalog in provider.scenario.catalogs:
        yield catalog_manifest(_catalog_left(catalog.repriced(cluster.spot_prices), cluster.reservations_used))
    templates = [found.template for found in cluster.objects.values() if isinstance(found, Workload)]
    yield from priority_classes([*templates, *{pod.shape for pod in cluster.pods.values()}])
    yield from pod_template_manifests(cluster.objects.values())
    for found in cluster.objects.values():
        yield from _object(cluster, found, calendar)
    for node in cluster.nodes:
        yield from node_manifests(node, provider, calendar)
    for pod in cluster.pods.values():
        yield pod_manifest(pod, calendar)


def _scenario(provider: Provider) -> Manifest:
    """Time 0 is now. Settings that the reader would otherwise guess from the objects are spelled out."""
    cluster = provider.cluster
    scenario = replace(provider.scenario, start_ms=cluster.start_ms + cluster.now_ms, duration_ms=None)
    scenario = replace(scenario, karpenter=cluster.upgraded_to or scenario.karpenter)
    manifest = scenario_manifest(scenario, always=("start", "cloud.zones", "timing.podStart"))
    outages = [_outage_left(outage, cluster.now_ms) for outage in cluster.outages]
    loads = Load.of(0, {one.key: one.load for one in cluster.workloads.values() if one.spec})
    manifest["spec"] |= given(timeline=[*outages, *({"at": "0s"} | entry for entry in load_entries(loads))])
    return manifest


def _outage_left(outage: Outage, now_ms: int) -> Manifest:
    left = outage.for_ms is not None and fields.duration(outage.at_ms + outage.for_ms - now_ms)
    where = given(zone=outage.zone, instanceType=outage.instance_type, capacityType=outage.capacity_type)
    return {"at": "0s", "outage": where | given(error=outage.error != NO_CAPACITY and outage.error, **{"for": left})}


def _object(cluster: Cluster, found: Object, calendar: Calendar) -> Iterator[Manifest]:
    if isinstance(found, Workload):
        yield from workload_manifests(cluster.workloads[found.key], found, calendar)
    elif isinstance(found, NodeClass):
        used = cluster.reservations_used
        left = tuple(replace(one, available=max(0, one.available - used[one.id])) for one in found.reservations)
        yield manifest_of(replace(found, reservations=left))
    else:
        yield manifest_of(found, calendar)


def _catalog_left(catalog: Catalog, used: Counter[str]) -> Catalog:
    def left(offering: Offering) -> Offering:
        capacity = max(0, offering.reservation_capacity - used[offering.reservation])
        return replace(offering, reservation_capacity=capacity)

    kinds = tuple(replace(kind, offerings=tuple(map(left, kind.offerings))) for kind in catalog.instance_types)
    return replace(catalog, instance_types=kinds)
