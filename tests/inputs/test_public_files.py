"""Files from public repositories and traces. They are too large, or not ours, to keep in this one."""

from pathlib import Path

import pytest

from sim.inputs import load
from sim.model.timeline import Arrive
from sim.model.values import encode

SHARED = Path(__file__).parents[3] / "shared"
REFUSED = {
    "antonputra-tutorials": "v1alpha5",
    "gen3-cloud-automation": "v1alpha5",
    "spark-on-eks": "v1alpha5",
    "azure-telescope": "InstanceCatalog",
    "karpenter-provider-azure": "InstanceCatalog",
    "cds-notify": "helm template",
    "zalando": "helm template",
    "karpenter-blueprints": "--var",
}

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="the public files are not beside this checkout")


@pytest.mark.parametrize("folder", sorted(SHARED.glob("data/manifests/*/")), ids=lambda folder: folder.name)
def test_manifests_as_found_in_repositories(folder, refusal):
    if folder.name in REFUSED:
        error = refusal(folder)
        assert error.file and error.line and REFUSED[folder.name] in error.cause
    else:
        assert not [warning for warning in load(folder).warnings if "unknown field" in warning]


def test_a_real_dump_reads_alike_in_both_forms_and_rolls_nothing():
    as_json, as_yaml = (load(SHARED / "data" / "cluster" / f"after.{suffix}") for suffix in ("json", "yaml"))
    assert encode(as_json) == encode(as_yaml)
    revisions = {o.key: o.revision for o in as_json.initial.objects if hasattr(o, "revision")}
    assert all(pod.revision == revisions[pod.owner] for pod in as_json.initial.pods)


def test_the_alibaba_trace_has_its_known_peak():
    loaded = load(SHARED / "scenarios" / "alibaba-month.yaml")
    cpu_of = {shape.id: shape.requests["cpu"] for shape in loaded.shapes}
    alive, cpu, peak_pods, peak_cpu = {}, 0, 0, 0
    for action in loaded.traces[0].actions():
        if isinstance(action, Arrive):
            cpu += alive.setdefault(action.member, cpu_of[action.shape])
        else:
            cpu -= alive.pop(action.member)
        peak_pods, peak_cpu = max(peak_pods, len(alive)), max(peak_cpu, cpu)
    assert (peak_pods, peak_cpu) == (8984, 422_420_000)
