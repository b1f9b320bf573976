"""Files from public repositories and traces. They are too large, or not ours, to keep in this one."""

import json
from pathlib import Path

import pytest

import sim
from sim.importing import import_files
from sim.inputs import load
from sim.model.values import encode
from tests.inputs.test_kustomize import needs_kustomize

SHARED = Path(__file__).parents[3] / "shared"
REFUSED = {
    "antonputra-tutorials": "v1alpha5",
    "gen3-cloud-automation": "v1alpha5",
    "spark-on-eks": "v1alpha5",
    "karpenter-provider-azure": "InstanceCatalog",
    "cds-notify": "helm template",
    "zalando": "helm template",
    **dict.fromkeys(("azure-telescope", "eks-workshop"), "name only the folder or files of one cluster"),
    **dict.fromkeys(("karpenter-blueprints", "karpenter-provider-aws"), "name only the folder or files of one cluster"),
    **dict.fromkeys(("home-ops", "spack"), "name the manifests themselves"),
}
PARTS_THAT_RUN = (
    *("azure-telescope/auto_mode", "eks-workshop/nodepool", "home-ops/daemonset.yaml", "spack/v1"),
    *("karpenter-blueprints/batch-jobs/workloads-evicted.yaml", "karpenter-provider-aws/v1/spot.yaml"),
)

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="the public files are not beside this checkout")


@pytest.mark.parametrize("folder", sorted(SHARED.glob("data/manifests/*/")), ids=lambda folder: folder.name)
@needs_kustomize
def test_manifests_as_found_in_repositories(folder, refusal):
    if folder.name in REFUSED:
        error = refusal(folder)
        assert error.file and REFUSED[folder.name] in error.cause
    else:
        assert not [warning for warning in load(folder).warnings if "unknown field" in warning]


@pytest.mark.parametrize("part", PARTS_THAT_RUN)
@needs_kustomize
def test_the_advice_to_name_a_part_of_a_refused_folder_works(part):
    assert load(SHARED / "data" / "manifests" / part).initial.objects


def test_a_real_dump_reads_alike_in_both_forms_and_rolls_nothing():
    as_json, as_yaml = (load(SHARED / "data" / "cluster" / f"after.{suffix}") for suffix in ("json", "yaml"))
    assert encode(as_json) == encode(as_yaml)
    revisions = {o.key: o.revision for o in as_json.initial.objects if hasattr(o, "revision")}
    assert all(pod.revision == revisions[pod.owner] for pod in as_json.initial.pods)


AZURE = {"columns": "{name: 1, workload: 3, start: 4, end: 5, cpu: 10, memory: 11}", "units.memory": "1Gi"}
FIGURES = {
    # rows, span, peak pods, peak CPU, CPU-hours
    "alibaba-gpu-v2023/openb_pod_list_default.csv": (8152, 12902960, 56, 778.516, 697963.6),
    "alibaba-gpu-v2023/openb_pod_list_cpu300.csv": (10094, 12902960, 89, 1240.704, 1018861.0),
    "alibaba-gpu-v2025": (23871, 2677541, 8984, 422420, 265412021.7),
    "google-2011/task_events": (450146, 5611.086, 154797, 7907.503, 11953.7),
    "azure-v1": (10, 2591700, 8, 36, 24910.4),
    "simkube/dsb-scaling.sktrace": (19, 1134, 52, 52),
    "simkube/v1-dsb-socialnetwork-scaling.trace": (20, 1164, 52, 52),
    "simkube/large_trace.json.gz": (89, 1265, 49, 49),
    "simkube/cronjob.sktrace": (3, 205, 1),
    "simkube/bare-pods.sktrace": (4, 162, 1),
}


@pytest.mark.parametrize("name", FIGURES)
def test_traces_have_their_known_figures(name):
    found = import_files([SHARED / "data" / "traces" / name], None, AZURE if name == "azure-v1" else {}).figures
    figures = (*(found[key] for key in ("rows", "spanSeconds", "peakPods", "peakCpu")), round(found["cpuHours"], 1))
    assert figures[: len(FIGURES[name])] == FIGURES[name]


def test_a_day_of_alibaba_2023_replays(scenario):
    path = SHARED / "data" / "traces" / "alibaba-gpu-v2023" / "openb_pod_list_default.csv"
    summary = sim.run(load(scenario(traces=[{"path": str(path), "from": "140d", "to": "141d"}])), db=None).to_dict()
    assert summary["pods"]["created"] > 100 and summary["pods"]["pending"] == 0


@pytest.mark.parametrize("dump", ["before.json", "after.json"])
@pytest.mark.parametrize(
    "history", [["audit.jsonl.gz"], ["pods.watch.json", "deployments.watch.json"], ["pods.watch.json"]], ids=str
)
def test_a_real_history_ends_as_the_cluster_did(dump, history, story):
    folder = SHARED / "data" / "cluster"
    loaded = load(folder / dump, *(folder / name for name in history))
    steps = [line[1:] for line in story(loaded) if line[1] in ("Scale", "Restart")]
    wanted = [("Scale", "web", 12), ("Restart", "api"), ("Scale", "worker", 10), ("Scale", "worker", 1)]
    assert steps[-5:] == [*wanted, ("Scale", "web", 4)]
    truth = json.loads((folder / "truth.json").read_text())["steps"][-1]["pods"]
    workloads = sim.run(loaded, db=None).to_dict()["workloads"]
    ready = {key.partition("/")[2]: found["ready"] for key, found in workloads.items() if "daemonset" not in key}
    assert ready == {name: pods.get("Running", 0) for name, pods in truth.items() if "log-shipper" not in name}


def test_a_recording_of_a_real_dump_loses_nothing_that_is_read():
    from sim.live.redaction import redacted

    whole = json.loads((SHARED / "data" / "cluster" / "before.json").read_text())
    assert encode(load(whole | {"items": [*map(redacted, whole["items"])]})) == encode(load(whole))
