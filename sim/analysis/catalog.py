"""The instance types that a scenario's pools can launch."""

from collections.abc import Iterator
from dataclasses import dataclass

from sim.analysis.plan import cluster_as_given
from sim.cloud.provider import Provider
from sim.karpenter import NodeClaimTemplate
from sim.model.catalog import InstanceType
from sim.model.labels import ON_DEMAND, SPOT
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.resources import CPU, MEMORY, PODS
from sim.model.scenario import Scenario
from sim.model.units import DOLLAR, MIB


@dataclass(frozen=True)
class CatalogListing:
    """The instance types that `karpsim catalog` lists, and where their prices come from."""

    instance_types: list[Json]
    """A type is listed again for pools whose node class or NodeOverlays give it other allocatable or prices."""
    unlaunchable_pools: list[str]
    """The NodePools that can launch no instance type."""
    prices: str


def list_types(scenario: Scenario) -> CatalogListing:
    """With no pool, every type."""
    provider = cluster_as_given(scenario)
    entries: dict[str, Json] = {}
    for pool, found in _launchable(provider) if provider.cluster.pools else _every_type(provider):
        entry = _entry(found)
        shared = entries.setdefault(repr(entry), entry)
        if pool:
            shared["nodePools"].append(pool)
    supplied = {pool for entry in entries.values() for pool in entry["nodePools"]}
    return CatalogListing(
        sorted(entries.values(), key=lambda entry: (entry["name"].partition(".")[0], entry["cpu"], entry["name"])),
        sorted(provider.cluster.pools.keys() - supplied),
        (provider.cloud.price_list or "those of the InstanceCatalog")
        + (", as NodeOverlays change them" if any(provider.cloud.overlays().matches.values()) else ""),
    )


def _launchable(provider: Provider) -> Iterator[tuple[str, InstanceType]]:
    for name, pool in sorted(provider.cluster.pools.items()):
        template = NodeClaimTemplate(pool, provider.offerings(pool), [], provider.scenario.karpenter)
        yield from ((name, found) for found in template.instance_types.of(template.types))


def _every_type(provider: Provider) -> Iterator[tuple[str, InstanceType]]:
    classes = provider.cluster.node_classes or ["default"]
    catalogs = provider.scenario.catalogs or [
        provider.instance_types(NodePool("", node_class=name)).catalog for name in classes
    ]
    return (("", found) for catalog in catalogs for found in catalog.instance_types)


def _entry(found: InstanceType) -> Json:
    allocatable = found.allocatable
    return {
        "name": found.name,
        "nodePools": [],
        "cpu": allocatable.get(CPU, 0) / 1000,
        "memoryMiB": allocatable.get(MEMORY, 0) // MIB,
        "pods": allocatable.get(PODS, 0),
        "onDemandPrice": _lowest_price(found, ON_DEMAND),
        "spotPrice": _lowest_price(found, SPOT),
        "allocatable": dict(sorted(allocatable.items())),
    }


def _lowest_price(found: InstanceType, capacity_type: str) -> float | None:
    """Among the offerings that are available, unless none of any kind is."""
    offerings = [one for one in found.offerings if one.available] or found.offerings
    return min((one.price / DOLLAR for one in offerings if one.capacity_type == capacity_type), default=None)
