"""Volumes: claims made from templates, and disks that then pin their pods to a zone."""

from msgspec.structs import replace

from sim.engine.controller import Controller
from sim.engine.core import Engine
from sim.engine.timers import Timer, TimerKind
from sim.kube.volumes import class_of
from sim.model.labels import ALIASES, ZONE
from sim.model.pods import RequiredNodeAffinity
from sim.model.selectors import Expression, NodeTerm
from sim.model.values import fingerprint
from sim.model.volumes import PersistentVolume, PersistentVolumeClaim, StorageClass
from sim.model.workloads import Workload
from sim.state import events
from sim.state.records import LivePod, StateNode

_EBS = "ebs.csi.aws.com"

_PROVISIONING = Timer("the volume of {} is provisioned", TimerKind.WORK)
_RELEASE = Timer("the volume of {} is released", TimerKind.WORK)


class Storage(Controller):
    """Provisions the volumes that do not wait for a pod, and deletes ephemeral volumes with their pods."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        engine.on(self._notice_claim, events.ObjectApplied)
        engine.on_pod(self._notice_gone, events.PodRemoved, events.PodLost, events.PodSucceeded)

    def _notice_claim(self, event: events.ObjectApplied) -> None:
        if isinstance(event.object, PersistentVolumeClaim) and not event.object.volume:
            self.soon(_PROVISIONING, event.object.name, self._provision)

    def _provision(self, key: str) -> None:
        """A class that does not wait for a pod makes its disk at once, in any zone that it allows."""
        claim = self.cluster.volume_claims.get(key)
        if claim is None or claim.volume or claim.storage_class == "":
            return
        storage = class_of(self.cluster, claim) or self._assume_class(claim.storage_class)
        zones = self.engine.scenario.cloud.zones
        allowed = [zone for zone in zones if _allows_zone(storage, zone)]
        if allowed and not storage.waits_for_pod:
            _make_disk(self.engine, claim, self.engine.random.shuffled(allowed, f"disk {key}")[0])

    def _assume_class(self, name: str | None) -> StorageClass:
        described = f"StorageClass {name}" if name else "a default StorageClass"
        self.engine.assume(f"{described} is not in the input, and is taken to make an EBS volume in its pod's zone")
        storage = StorageClass(name or "assumed-default", _EBS, waits_for_pod=True, default=not name)
        self.emit(events.ObjectApplied(storage))
        return storage

    def _notice_gone(self, pod: LivePod) -> None:
        """A generic ephemeral volume is named after its pod, and goes with it."""
        for key in pod.spec.volumes:
            if key.startswith(f"{pod.key}-"):
                self.soon(_RELEASE, key, self._release)

    def _release(self, key: str) -> None:
        if claim := self.cluster.volume_claims.get(key):
            self.emit(events.ObjectDeleted(claim.key))
            if volume := self.cluster.volumes.get(claim.volume):
                self.emit(events.ObjectDeleted(volume.key))


def _allows_zone(storage: StorageClass, zone: str) -> bool:
    labels = dict.fromkeys([ZONE, *(alias for alias, key in ALIASES.items() if key == ZONE)], zone)
    return RequiredNodeAffinity(terms=storage.terms).matches(labels, "")


def claim_volumes(engine: Engine, spec: Workload, pod_key: str) -> tuple[str, ...]:
    """Make the claims that a new pod's templates call for. A StatefulSet's outlive their pods."""
    keys, pod_name = list(spec.volumes), pod_key.partition("/")[2]
    for template in spec.volume_templates:
        keys.append(
            f"{pod_key}-{template.name}" if template.ephemeral else f"{spec.namespace}/{template.name}-{pod_name}"
        )
        if keys[-1] not in engine.cluster.volume_claims:
            engine.emit(events.ObjectApplied(PersistentVolumeClaim(keys[-1], storage_class=template.storage_class)))
    return tuple(keys)


def bind_volumes(engine: Engine, pod: LivePod, node: StateNode) -> None:
    for claim in [engine.cluster.volume_claims[key] for key in pod.spec.volumes]:
        if not claim.volume:
            _make_disk(engine, claim, node.labels.get(ZONE))


def _make_disk(engine: Engine, claim: PersistentVolumeClaim, zone: str | None) -> None:
    storage = class_of(engine.cluster, claim)
    driver = storage.driver if storage else _EBS
    zonal = zone is not None and "efs" not in driver and "nfs" not in driver
    terms = (NodeTerm((Expression(ZONE, "In", (zone or "",)),)),) if zonal else ()
    volume = PersistentVolume(f"pvc-{fingerprint([claim.name, engine.now])}", terms, driver=driver)
    engine.emit(events.ObjectApplied(volume))
    engine.emit(events.ObjectApplied(replace(claim, volume=volume.name, bind_completed=True)))
