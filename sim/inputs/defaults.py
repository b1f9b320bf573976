"""Stand-ins for what the input does not say. Each is stated among the run's assumptions."""

import contextlib
import math
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.documents import AUTO_MODE, AWS, Document
from sim.inputs.fields import Origin, parse_time
from sim.inputs.files.sources import Source
from sim.inputs.kinds.node_classes import auto_mode_class
from sim.model.catalog import Catalog
from sim.model.labels import ARCH, CAPACITY_TYPE, ON_DEMAND, OS, ZONE
from sim.model.plain import Json
from sim.model.pods import PodShape
from sim.model.pools import Disk, NodeClass, NodePool
from sim.model.resources import STORAGE
from sim.model.scenario import CloudSettings, Span
from sim.model.timeline import AnyObject, Apply
from sim.model.units import GIB, SECOND, format_amount, format_duration
from sim.model.volumes import EBS, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Workload

_EC2_ZONE = re.compile(r"[a-z]{2}(-gov)?-(north|south|east|west|central)(east|west)?-[0-9](-[a-z]{3}-[0-9])?[a-z]")
_DEFAULT_DISK_HOLDS = 16 * GIB
"""Of pods' storage, rounded down. Pods that ask for more must run on a class with a larger disk."""
_PODS_PER_DISK = 6
_DEFAULT_CLASS = "ec2nodeclass/default"


def dumped_ms(documents: Iterable[Document]) -> int | None:
    """The newest timestamp of a dump."""
    stamps = set()
    for document in documents:
        stamps.add(str(document["metadata"]["creationTimestamp"].value))
        stamps.update([str(c.get("lastTransitionTime")) for c in document["status"]["conditions"].mappings()])
    times = []
    for stamp in stamps:
        with contextlib.suppress(ValueError):  # the reader of a field that matters reports it
            times.append(parse_time(stamp))
    newest_ms = max(times, default=0)
    return newest_ms if newest_ms > 0 else None


def this_monday_ms() -> int:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return int((today - timedelta(today.weekday())).timestamp()) * SECOND


def default_pool(notes: Diagnostics, classes: Sequence[str], *, on_ec2: bool) -> Document:
    """`classes` are the keys of the input's node classes. The pool names one wherever it is clear which."""
    which = "of categories c, m, r, g and p, from generation 4" if on_ec2 else "of the InstanceCatalog"
    notes.assumptions.add(f"there is no NodePool, so nodepool/default launches on-demand amd64 Linux instances {which}")
    allowed = {OS: ["linux"], ARCH: ["amd64"], CAPACITY_TYPE: [ON_DEMAND]}
    requirements = [{"key": key, "operator": "In", "values": values} for key, values in allowed.items()]
    if on_ec2:
        requirements.append({"key": f"{AWS}/instance-category", "operator": "In", "values": ["c", "m", "r", "g", "p"]})
        requirements.append({"key": f"{AWS}/instance-generation", "operator": "Gt", "values": ["3"]})
    node: Json = {"requirements": requirements}
    kind, _, name = (classes[0] if len(classes) == 1 else _DEFAULT_CLASS).partition("/")
    if on_ec2 and kind == "ec2nodeclass" and (len(classes) < 2 or _DEFAULT_CLASS in classes):
        node["nodeClassRef"] = {"group": AWS, "kind": "EC2NodeClass", "name": name}
    spec = {"template": {"spec": node}}
    value = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"}, "spec": spec}
    return Document(value, Origin(Source("<default pool>", notes)))


def zones(applied: Sequence[Apply], catalogs: Sequence[Catalog], notes: Diagnostics) -> tuple[str, ...]:
    objects = [o for apply in applied for o in apply.objects]
    labels = [node.labels for apply in applied for node in apply.nodes]
    labels += [claim.labels for apply in applied for claim in apply.claims]
    of_nodes = {of_one[ZONE] for of_one in labels if ZONE in of_one}
    if offered := _offered_zones(catalogs):
        return tuple(sorted(offered | of_nodes))
    if found := of_nodes | {zone for o in objects if isinstance(o, NodeClass) for zone in o.zones}:
        reason = "those of the input's nodes and node classes"
    elif found := _zones_named_by_pools(objects):
        reason = "those that the pools name"
    else:
        found, reason = set(CloudSettings().zones), "by default"
    notes.assumptions.add(f"the zones are {', '.join(sorted(found))}, {reason}")
    return tuple(sorted(found))


def _zones_named_by_pools(objects: Sequence[AnyObject]) -> set[str]:
    requirements = [o.node_requirements[ZONE] for o in objects if isinstance(o, NodePool)]
    return {zone for one in requirements if one.is_list for zone in one.values if _EC2_ZONE.fullmatch(zone)}


def _offered_zones(catalogs: Sequence[Catalog]) -> set[str]:
    return {offering.zone for catalog in catalogs for kind in catalog.instance_types for offering in kind.offerings}


def warn_of_other_zones(zones: Sequence[str], catalogs: Sequence[Catalog], notes: Diagnostics) -> None:
    for zone in sorted(_offered_zones(catalogs) - set(zones)):
        notes.warnings.add("cloud.zones does not narrow an InstanceCatalog, so nodes may also launch in", zone)


def node_classes(objects: Sequence[AnyObject], shapes: Iterable[PodShape], notes: Diagnostics) -> list[NodeClass]:
    """One for each class that a pool names and the input lacks, unless the pool is not Ready for lack of it."""
    given = {o.name for o in objects if isinstance(o, NodeClass)}
    disk = _disk_for(shapes)
    missing: dict[str, NodeClass] = {}
    for pool in (o for o in objects if isinstance(o, NodePool) and o.node_class not in given):
        if pool.node_class not in missing and not pool.class_missing:
            missing[pool.node_class] = stand_in = _node_class(pool, disk)
            size = format_amount(STORAGE, stand_in.disks[-1].size) if stand_in.disks else "default"
            notes.assumptions.add(f"a missing node class is {stand_in.ami_family} with a {size} disk", stand_in.key)
    return list(missing.values())


def _disk_for(shapes: Iterable[PodShape]) -> Disk | None:
    """None if the default disk will do."""
    largest = max((shape.requests.get(STORAGE, 0) for shape in shapes), default=0)
    if largest <= _DEFAULT_DISK_HOLDS:
        return None
    return Disk(size=math.ceil(largest / GIB) * GIB * _PODS_PER_DISK, root=True)


def _node_class(pool: NodePool, disk: Disk | None) -> NodeClass:
    if pool.node_class_label.startswith(AUTO_MODE):
        return auto_mode_class(pool.node_class)
    family = "Windows2022" if pool.node_requirements[OS].only_value == "windows" else "AL2023"
    return NodeClass(pool.node_class, family, disks=(disk,) if disk else ())


def storage_classes(objects: Sequence[AnyObject], notes: Diagnostics) -> list[StorageClass]:
    """One for each class that a workload's volumes need and the input lacks."""
    given = [o for o in objects if isinstance(o, StorageClass)]
    # As in a claim, "" is no class at all and None is the default class.
    known = {"", *(o.name for o in given), *(None for o in given if o.default)}
    missing = [
        StorageClass(name or "karpsim-default", EBS, waits_for_pod=True, default=name is None)
        for name in dict.fromkeys(_storage_classes_needed(objects, notes))
        if name not in known
    ]
    for stand_in in missing:
        notes.assumptions.add("a missing storage class makes EBS volumes in the zone of their first pod", stand_in.key)
    return missing


def _storage_classes_needed(objects: Sequence[AnyObject], notes: Diagnostics) -> Iterator[str | None]:
    claims = {o.name: o for o in objects if isinstance(o, PersistentVolumeClaim)}
    for workload in (o for o in objects if isinstance(o, Workload)):
        yield from (template.storage_class for template in workload.volume_templates)
        for name in workload.volumes:
            if name not in claims:
                subject = f"{workload.key} ({name})"
                notes.warnings.add("pods stay pending on a volume claim that is not in the input", subject)
            elif not claims[name].volume:
                yield claims[name].storage_class


def pod_start(samples_ms: Sequence[int], notes: Diagnostics) -> Span:
    """The middle half of the times that a dump's pods took from bound to Ready."""
    if len(samples_ms) == 1:
        span = samples_ms[0], samples_ms[0]
    else:
        lower, _, upper = statistics.quantiles(samples_ms, method="inclusive")
        span = round(lower), round(upper)
    shown = "..".join(dict.fromkeys(map(format_duration, span)))
    notes.assumptions.add(f"pods take {shown} to start, as the conditions of the input's pods show")
    return span
