"""Changes to node classes, and to the settings that decide how large Karpenter takes a node to be."""

from collections.abc import Iterator

from sim.analysis.phrases import called
from sim.cloud.aws.images import IMAGES
from sim.experiments.mend.case import Case, edit
from sim.experiments.mend.edits import Proposal
from sim.model.plain import Json

_CLASS_NAME = "spec.template.spec.nodeClassRef.name"
_DISKS = "spec.blockDeviceMappings"
_ACCOUNT_FIELDS = ("role", "instanceProfile", "subnetSelectorTerms", "securityGroupSelectorTerms")


def use_instance_store(case: Case) -> Iterator[Proposal]:
    if case.fact("hasInstanceStore"):
        yield edit(f"Set instanceStorePolicy: RAID0 on {case.name}", case.key, "spec.instanceStorePolicy", "RAID0")


def enlarge_volume(case: Case) -> Iterator[Proposal]:
    """Pods write to the root volume, or else to the device that the AMI family uses for data."""
    size, device = case.fact("volumeSize"), IMAGES[case.fact("amiFamily")].data_device
    disks = list(case.get(case.key, _DISKS) or ())
    roots = [index for index, disk in enumerate(disks) if disk.get("rootVolume")]
    data = [index for index, disk in enumerate(disks) if device in (None, disk.get("deviceName"))]
    index = [*roots, *reversed(data), len(disks)][0]
    added = {"deviceName": device or "/dev/xvda", "ebs": {"volumeSize": size, "volumeType": "gp3", "encrypted": True}}
    fields = {f"{_DISKS}[{index}].ebs.volumeSize": size} if index < len(disks) else {f"{_DISKS}[{index}]": added}
    yield Proposal(f"Give {case.name} a volumeSize of {size}", fields={case.key: fields})


def set_memory_overhead(case: Case) -> Iterator[Proposal]:
    if (share := case.fact("vmMemoryOverhead")) is not None:
        yield Proposal(f"Set vmMemoryOverheadPercent to {share:g}", settings={"cloud.vmMemoryOverhead": share})


def change_image_family(case: Case) -> Iterator[Proposal]:
    """It never changes the operating system of nodes that run, or of another pool's."""
    family, pools = case.fact("amiFamily"), case.pools
    if case.fact("poolHasNodes") or not pools:
        return
    terms = case.get(case.key, "spec.amiSelectorTerms") or ()
    alias = [{"alias": f"{family.lower()}@latest"}]
    if _pools_of(case, case.key) == pools:
        has_own_images = terms and not any(term.get("alias") for term in terms)
        spec = {"amiFamily": family} | ({} if has_own_images else {"amiSelectorTerms": alias})
        yield edit(f"Set amiFamily: {family} on {case.name}", case.key, "spec", spec)
        return
    name = f"{case.fact('nodePool')}-{family.lower()}"
    account = {field: value for field in _ACCOUNT_FIELDS if (value := case.get(case.key, f"spec.{field}"))}
    added: Json = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": name}}
    added["spec"] = {"amiFamily": family, "amiSelectorTerms": alias, **account}
    adding = Proposal(f"Add a node class {name} with amiFamily: {family}", objects=(added,))
    yield adding.then(edit(f"Use it in {called(pools[0])}", pools[0], _CLASS_NAME, name))


def select_by_alias(case: Case) -> Iterator[Proposal]:
    """An alias selects an image for every architecture and accelerator."""
    if (family := case.fact("amiFamily")) != "Custom":
        alias = f"{family.lower()}@latest"
        description = f"Select the images of {case.name} by the alias {alias}"
        yield edit(description, case.key, "spec.amiSelectorTerms", [{"alias": alias}])


def make_ready(case: Case) -> Iterator[Proposal]:
    """Only the AWS account knows the right selector, so this simulates what follows once the class is Ready."""
    field = case.finding["field"].removeprefix("spec.")
    keys = [case.key, *_pools_of(case, case.key)]
    what = "whatever fails in" if field == "status" else f"the {field} of"
    description = f"Correct {what} {case.name}, which is simulated by clearing the failed conditions"
    yield Proposal(description, {key: {"status": {"conditions": []}} for key in keys})


def _pools_of(case: Case, class_key: str) -> list[str]:
    pools = (key for key in case.manifests if key.startswith("nodepool/"))
    return [key for key in pools if (case.get(key, _CLASS_NAME) or "default") == class_key.partition("/")[2]]
