"""Stand-ins for what the input does not say. Each is stated among the run's assumptions."""

import contextlib
import re
import statistics
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from sim.inputs.documents import AUTO_MODE, AWS, Document
from sim.inputs.fields import Origin, parse_time
from sim.inputs.files.sources import Source
from sim.inputs.kinds.node_classes import auto_mode_class
from sim.inputs.kinds.volumes import EBS
from sim.inputs.notes import Notes
from sim.model.catalog import Catalog
from sim.model.labels import ARCH, CAPACITY_TYPE, ON_DEMAND, OS, ZONE
from sim.model.pods import PodShape
from sim.model.pools import Disk, NodeClass, NodePool
from sim.model.resources import STORAGE
from sim.model.scenario import CloudSettings, Span
from sim.model.timeline import AnyObject, Apply
from sim.model.units import GIB, SECOND, format_amount, format_duration
from sim.model.volumes import PersistentVolumeClaim, StorageClass
from sim.model.workloads import Workload

_EC2_ZONE = re.compile(r"[a-z]{2}(-gov)?-(north|south|east|west|central)(east|west)?-[0-9](-[a-z]{3}-[0-9])?[a-z]")
_PODS_A_DISK = 6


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
    return max(times) if max(times, default=0) > 0 else None


def this_monday_ms() -> int:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return int((today - timedelta(today.weekday())).timestamp()) * SECOND


def default_pool(notes: Notes, *, on_ec2: bool) -> Document:
    which = "of categories c, m, r, g and p, from generation 4" if on_ec2 else "of the InstanceCatalog"
    notes.assumptions.add(f"there is no NodePool, so nodepool/default launches on-demand amd64 Linux instances {which}")
    allowed = {OS: ["linux"], ARCH: ["amd64"], CAPACITY_TYPE: [ON_DEMAND]}
    requirements = [{"key": key, "operator": "In", "values": values} for key, values in allowed.items()]
    if on_ec2:
        requirements.append({"key": f"{AWS}/instance-category", "operator": "In", "values": [*"cmrgp"]})
        requirements.append({"key": f"{AWS}/instance-generation", "operator": "Gt", "values": ["3"]})
    spec = {"template": {"spec": {"requirements": requirements}}}
    value = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "default"}, "spec": spec}
    return Document(value, Origin(Source("<default pool>", notes)))


def zones(applied: Sequence[Apply], catalogs: Sequence[Catalog], notes: Notes) -> tuple[str, ...]:
    objects = [o for apply in applied for o in apply.objects]
    labelled = [node.labels for apply in applied for node in apply.nodes]
    labelled += [claim.labels for apply in applied for claim in apply.claims]
    present = {labels[ZONE] for labels in labelled if ZONE in labels}
    if offered := _offered_zones(catalogs):
        return tuple(sorted(offered | present))
    present |= {zone for o in objects if isinstance(o, NodeClass) for zone in o.zones}
    rules = [o.node_requirements[ZONE] for o in objects if isinstance(o, NodePool)]
    named = {zone for rule in rules if rule.is_list for zone in rule.values if _EC2_ZONE.fullmatch(zone)}
    found = tuple(sorted(present or named or CloudSettings().zones))
    reason = "those of the input's nodes and node classes" if present else "those that the pools name"
    notes.assumptions.add(f"the zones are {', '.join(found)}, {reason if present or named else 'by default'}")
    return found


def _offered_zones(catalogs: Sequence[Catalog]) -> set[str]:
    return {offering.zone for catalog in catalogs for kind in catalog.instance_types for offering in kind.offerings}


def warn_of_other_zones(zones: Sequence[str], catalogs: Sequence[Catalog], notes: Notes) -> None:
    for zone in sorted(_offered_zones(catalogs) - set(zones)):
        notes.warnings.add("cloud.zones does not narrow an InstanceCatalog, so nodes may also launch in", zone)


def node_classes(objects: Sequence[AnyObject], shapes: Iterable[PodShape], notes: Notes) -> list[NodeClass]:
    """One for each class that a pool names and the input lacks."""
    given = {o.name for o in objects if isinstance(o, NodeClass)}
    # The default disk holds 17Gi of pods' storage. Pods that ask for more must run on a class with a larger one.
    largest = max((shape.requests.get(STORAGE, 0) for shape in shapes), default=0)
    disk = Disk(size=-(-largest // GIB) * GIB * _PODS_A_DISK, root=True) if largest > 16 * GIB else None
    missing: dict[str, NodeClass] = {}
    for pool in (o for o in objects if isinstance(o, NodePool) and o.node_class not in given):
        if pool.node_class not in missing:
            missing[pool.node_class] = stand_in = _node_class(pool, disk)
            size = format_amount(STORAGE, stand_in.disks[-1].size) if stand_in.disks else "default"
            notes.assumptions.add(f"a missing node class is {stand_in.ami_family} with a {size} disk", stand_in.key)
    return list(missing.values())


def _node_class(pool: NodePool, disk: Disk | None) -> NodeClass:
    if pool.node_class_label.startswith(AUTO_MODE):
        return auto_mode_class(pool.node_class)
    family = "Windows2022" if pool.node_requirements[OS].only_value == "windows" else "AL2023"
    return NodeClass(pool.node_class, family, disks=(disk,) if disk else ())


def storage_classes(objects: Sequence[AnyObject], notes: Notes) -> list[StorageClass]:
    """One for each class that a workload's volumes need and the input lacks."""
    claims = {o.name: o for o in objects if isinstance(o, PersistentVolumeClaim)}
    needed: list[str | None] = []
    for workload in (o for o in objects if isinstance(o, Workload)):
        needed += [template.storage_class for template in workload.volume_templates]
        needed += [
            claims[name].storage_class for name in workload.volumes if name in claims and not claims[name].volume
        ]
        for name in (name for name in workload.volumes if name not in claims):
            notes.warnings.add(
                "pods stay pending on a volume claim that is not in the input", f"{workload.key} ({name})"
            )
    given = [o for o in objects if isinstance(o, StorageClass)]
    known = {"", *(o.name for o in given), *(None for o in given if o.default)}
    missing = [
        StorageClass(name or "karpsim-default", EBS, waits_for_pod=True, default=name is None)
        for name in dict.fromkeys(needed)
        if name not in known
    ]
    for stand_in in missing:
        notes.assumptions.add("a missing storage class makes EBS volumes in the zone of their first pod", stand_in.key)
    return missing


def pod_start(samples_ms: Sequence[int], notes: Notes) -> Span:
    """The middle half of the times that a dump's pods took from bound to Ready."""
    least, _, most = statistics.quantiles([*samples_ms] * (1 if len(samples_ms) > 1 else 2), method="inclusive")
    span = round(least), round(most)
    shown = "..".join(dict.fromkeys(map(format_duration, span)))
    notes.assumptions.add(f"pods take {shown} to start, as the conditions of the input's pods show")
    return span
