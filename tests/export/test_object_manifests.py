"""Writing an object and reading it again gives the same object."""

from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

import sim
from sim.export import as_yaml, catalog_manifest, manifests_of, scenario_manifest, settings_of
from sim.model.load import PodCapacity
from sim.model.values import encode

TESTS = Path(__file__).parents[1]
HASHES = ("revision", "annotations_hash", "spec_hash", "image_hash", "subnet_selection", "security_groups")
"""Of what the model drops, so that they cannot come back."""


def loaded(manifests, folder):
    path = folder / "written.yaml"
    path.write_text("".join(as_yaml(manifests)))
    return sim.load(path)


def plain(objects):
    return {
        one.key: {k: encode(v) for k, v in asdict(one).items() if k not in HASHES} for one in map(_by_need, objects)
    }


def _by_need(found):
    """A pod is written with one container, so an autoscaler's targets come back in a form that needs the same pods."""
    if not getattr(found, "autoscaler", None):
        return found
    needed = PodCapacity(found).usual_load("cpu", 1)
    return replace(found, autoscaler=(replace(found.autoscaler, metrics=(), containers=(), uncounted=None), needed))


def pod_of(spec):
    template = {"metadata": {"labels": {"app": "y", "size": "1e3"}}, "spec": {"containers": [{"name": "a"}]} | spec}
    body = {"selector": {"matchLabels": {"app": "y"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": body}


def asking(name="a", **requests):
    return {"name": name, "resources": {"requests": requests}}


@pytest.mark.parametrize("source", [TESTS / "inputs/every-kind.yaml", "working-day", "spot-storm"], ids=str)
def test_objects_read_back_the_same(source, tmp_path):
    objects = sim.load(str(source)).initial.objects
    assert plain(loaded(manifests_of(objects), tmp_path).initial.objects) == plain(objects)


TERM = {"topologyKey": "zone", "labelSelector": {}, "namespaceSelector": {}, "matchLabelKeys": ["size"]}
SPREAD = {"topologyKey": "zone", "maxSkew": 2, "minDomains": 3, "nodeTaintsPolicy": "Honor", "labelSelector": {}}


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"containers": [asking(cpu="0", memory="0")]},
        {"containers": [asking(cpu="1"), asking("b"), asking("c", memory="1Gi")]},
        {"containers": [asking(**{"cpu": "250m", "nvidia.com/gpu": 2})], "terminationGracePeriodSeconds": 0},
        {"initContainers": [{"name": "s", "restartPolicy": "Always", "ports": [{"hostPort": 80}]}]},
        {"priority": -5, "preemptionPolicy": "Never"},
        {"priorityClassName": "system-node-critical"},
        {"tolerations": [{"operator": "Exists"}, {"key": "a", "effect": "NoExecute", "tolerationSeconds": 0}]},
        {"topologySpreadConstraints": [SPREAD | {"matchLabelKeys": ["size"]}]},
        {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}},
    ],
)
def test_a_pod_keeps_its_shape(spec, tmp_path):
    objects = sim.load(pod_of(spec)).initial.objects
    assert plain(loaded(manifests_of(objects), tmp_path).initial.objects) == plain(objects)


def test_a_catalog_reads_back_the_same(tmp_path):
    catalogs = sim.load(TESTS / "recordings/runs/plain-drift.yaml").catalogs
    assert catalogs
    assert loaded(map(catalog_manifest, catalogs), tmp_path).catalogs == catalogs


def test_settings_read_back_the_same(tmp_path):
    changes = {"karpenter.version": "1.0", "karpenter.domainLookup": "node-first", "timing.launch": "1500ms..2d"}
    scenario = sim.load("spot-storm", set=changes | {"cloud.spot.discount": "72.5%", "seed": 7, "duration": "90m"})
    assert settings_of(loaded([scenario_manifest(scenario)], tmp_path)) == settings_of(scenario)


def test_defaults_are_left_out():
    scenario = replace(sim.load(pod_of({}), set={"seed": 2}), start_ms=0)
    zones = ["us-east-1a", "us-east-1b", "us-east-1c"]
    assert scenario_manifest(scenario)["spec"] == {"seed": 2, "cloud": {"zones": zones}}


def test_yaml_is_ascii_and_quotes_what_kubernetes_would_misread():
    assert "".join(as_yaml([{"a": "y", "b": "1e3", "c": "\x1b\u202e"}])) == "---\na: 'y'\nb: '1e3'\nc: \"\\e\\u202E\"\n"
