"""What matters is read or refused, in a folder as in a named file, and what is unrelated stays harmless."""

import os
from pathlib import Path

import pytest
import yaml

from tests.support.builders import pdb, pool, workload

PDB = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata:\n  name: web\n"
MISTAKES = {
    "a Helm line": (PDB + "  {{- include 'labels' . }}\nspec: {}\n", "helm template"),
    "a Jinja line": ("kind: EC2NodeClass\n{% if gpu %}\nspec: {}\n", "template"),
    "a templated namespace": (PDB + "  namespace: {{ .Release.Namespace }}\n", "helm template"),
    "a templated selector": (PDB + "spec: {selector: {matchLabels: {app: '{{ .Chart.Name }}'}}}", "helm template"),
    "a templated kind": ("apiVersion: apps/v1\nkind: {{ .Values.kind }}\n{{- end }}\n", "helm template"),
    "a templated kind in valid YAML": (workload() | {"kind": "{{ .Values.kind }}"}, "helm template"),
    "a templated annotation": (workload(annotations={"karpenter.sh/do-not-disrupt": "{{ .x }}"}), "helm template"),
    "templated values": ("settings:\n  clusterName: a\n{{- end }}\n", "helm template"),
    "a broken release": ("kind: HelmRelease\nmetadata: {name: karpenter\n", "not valid YAML"),
    "JSON that is cut short": ('{"apiVersion": "v1", "kind": "Pod", "spec": {', "not valid JSON"),
    "no kind": ("apiVersion: apps/v1\nmetadata: {name: web}\n", "kind: is required"),
    "a misspelt kind": (workload() | {"kind": "Deploymnet"}, "did you mean Deployment?"),
    "a short misspelt kind": ({"apiVersion": "batch/v1", "kind": "Jbo"}, "did you mean Job?"),
    "a misspelt release": ({"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelase"}, "mean HelmRelease?"),
    "an abbreviated kind": (pdb() | {"kind": "PDB"}, "did you mean PodDisruptionBudget?"),
    "the provider's group": (pool() | {"apiVersion": "karpenter.k8s.aws/v1"}, "did you mean karpenter.sh/v1?"),
    "a misspelt group": (pool() | {"apiVersion": "karpentr.sh/v1"}, "did you mean karpenter.sh/v1?"),
    "the core group": (workload() | {"apiVersion": "v1"}, "did you mean apps/v1?"),
    "full-width letters": (workload() | {"kind": "\uff2a\uff4f\uff42"}, "did you mean Job?"),
    "a misspelt template": (PDB.replace("Budget", "Budgt") + "{{- end }}\n", "helm template"),
    "a wholly templated workload": ("kind: {{ .kind }}\nspec:\n  containers: []\n{{- end }}\n", "helm template"),
    "two objects run together": (PDB + "apiVersion: v1\nkind: ConfigMap\n", "without a `---`"),
    "a List with no items": ({"apiVersion": "v1", "kind": "List", "item": [pdb()]}, "items: is required"),
    "a List with no kind": ({"apiVersion": "v1", "items": [pdb()]}, "kind: is required"),
    "an invented group": (pdb() | {"apiVersion": "policy.k8s.io/v1"}, "did you mean policy/v1?"),
}
UNRELATED = [
    "kind: service\nowner: payments\n",
    "kind: {enabled: true}\n",
    "kind: true\n",
    "apiVersion: v1\nkind: Secret\napiVersion: v1\nkind: ConfigMap\n",
    "kind: ConfigMap\n{{- range .Values }}\n",
    "kind: VerticalPodAutoscaler\nspec:\n  targetRef:\n    kind: Deployment\n{{- end }}\n",
    "apiVersion: v2\nname: chart\n",
    "kind: DaemonSet\nreplicaCount: 1\n",
    "controller:\n  kind: Deployment\n{{- end }}\n",
    "apiVersion: {{ .Values.api }}\nkind: Ingress\n",
    {"apiVersion": "serving.knative.dev/v1", "kind": "Service"},
    {"apiVersion": "longhorn.io/v1beta2", "kind": "Node"},
    {"apiVersion": "v1", "kind": "ServiceAccount"},
    {"apiVersion": "v1", "kind": "ComponentStatus"},
    {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"},
    {"apiVersion": "machinelearning.seldon.io/v1", "kind": "SeldonDeployment"},
]


@pytest.mark.parametrize(("content", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused_in_a_folder_as_in_a_named_file(content, advice, write, refusal, tmp_path):
    write("good.yaml", workload("good"))
    path = write("wrong.yaml", content)
    for error in (refusal(tmp_path), refusal(path)):
        assert error.file == str(path) and error.line and advice in error.cause


@pytest.mark.parametrize("content", UNRELATED, ids=str)
def test_what_is_unrelated_is_harmless_but_is_no_input_by_itself(content, write, objects, refusal, tmp_path):
    write("other.yaml", content)
    assert "nothing here that karpsim simulates" in refusal(tmp_path).cause
    write("web.yaml", workload())
    assert "deployment/default/web" in objects(tmp_path)


def test_differing_copies_in_one_input_are_refused(write, objects, refusal, tmp_path):
    prod, staging = write("prod/web.yaml", workload(replicas=9)), write("staging/web.yaml", workload(replicas=1))
    error = refusal(tmp_path)
    assert error.file == str(staging) and str(prod) in error.cause
    assert objects(staging, prod)["deployment/default/web"].replicas == 9
    assert "earlier in this file" in refusal(write("both.yaml", workload(replicas=1), workload(replicas=2))).cause


def test_equal_copies_and_two_api_versions_are_read(write, objects, tmp_path):
    write("a.yaml", pool(limits={"cpu": 1}))
    write("b.yaml", pool(limits={"cpu": 1}))
    write("c.yaml", pool(limits={"cpu": 2}) | {"apiVersion": "karpenter.sh/v1beta1"})
    assert objects(tmp_path)["nodepool/general"].limits == {"cpu": 1000}


def test_linked_folders_are_followed_once_and_never_upwards(write, objects, tmp_path):
    write("common/web.yaml", workload())
    write("elsewhere/other.yaml", workload("other"))
    cluster = write("cluster/pool.yaml", pool()).parent
    for link, target in (("cluster/a", "../common"), ("cluster/b", "../common"), ("common/back", "../cluster")):
        (tmp_path / link).symlink_to(target)
    (cluster / "up").symlink_to("..")
    assert [key for key in objects(cluster) if key.startswith("deployment")] == ["deployment/default/web"]


@pytest.mark.parametrize("target", ["../gone", "apps"])
def test_a_link_that_leads_nowhere_is_refused(target, write, refusal, tmp_path):
    write("pool.yaml", pool())
    (tmp_path / "apps").symlink_to(target)
    error = refusal(tmp_path)
    assert error.file == str(tmp_path / "apps") and "repair the link" in error.cause


def test_an_unreadable_folder_is_refused(write, refusal, tmp_path, monkeypatch):
    write("pool.yaml", pool())
    closed = write("apps/web.yaml", workload()).parent
    closed.chmod(0)
    if os.access(closed, os.R_OK):  # permissions do not bind root
        iterdir = Path.iterdir
        monkeypatch.setattr(Path, "iterdir", lambda path: deny(path) if path == closed else iterdir(path))
    error = refusal(tmp_path)
    closed.chmod(0o700)
    assert error.file == str(closed) and "Permission denied" in error.cause


def deny(path):
    raise PermissionError(13, "Permission denied", str(path))


@pytest.mark.parametrize("suffix", ["tpl", "yaml.tmpl", "yml.j2"])
def test_a_template_file_is_filled_or_refused(suffix, write, objects, refusal, tmp_path):
    write("_helpers.tpl", '{{- define "name" -}}\n')
    write(f"pool.{suffix}", yaml.safe_dump(pool(limits={"cpu": "__MAX_CPU__"})).encode("utf-16"))
    assert "--var MAX_CPU=" in refusal(tmp_path).cause
    assert objects(tmp_path, var={"MAX_CPU": 8})["nodepool/general"].limits == {"cpu": 8000}
