"""Folders that hold more than manifests: Terraform, Flux, archives, templates and tables."""

import gzip
import json

import pytest
import yaml

from sim.inputs import load
from tests.support.builders import pool, workload

HEREDOC = f'resource "kubectl_manifest" "pool" {{\n  yaml_body = <<-YAML\n{yaml.safe_dump(pool())}YAML\n}}\n'
HCL = 'resource "kubernetes_manifest" "pool" {\n  manifest = {\n    apiVersion = "karpenter.sh/v1"\n  }\n}\n'


def flux(patch):
    head = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "apps"}}
    return head | {"spec": {"patches": [patch]}}


@pytest.mark.parametrize("terraform", [HEREDOC, HCL])
def test_the_default_pool_does_not_stand_in_for_one_in_terraform(terraform, write, refusal, tmp_path):
    write("web.yaml", workload())
    path = write("karpenter.tf", terraform)
    error = refusal(tmp_path)
    assert error.file == str(path) and error.line and "kubectl get nodepool" in error.cause
    assert any("Terraform" in warning for warning in load(tmp_path, pool()).warnings)


def test_other_terraform_and_archives_are_harmless(write, tmp_path):
    write("web.yaml", workload())
    write("main.tf", 'module "vpc" {}\n')
    write("chart.tar.gz", gzip.compress(bytes(range(256))))
    assert not load(tmp_path).warnings


@pytest.mark.parametrize("suffix", ["erb", "envsubst", "in"])
def test_more_templates_are_read(suffix, write, objects, tmp_path):
    write(f"web.yaml.{suffix}", workload())
    assert "deployment/default/web" in objects(tmp_path)


@pytest.mark.parametrize(
    "patch",
    [
        {"target": {"kind": "Deployment"}},
        {"target": {"kind": "Deployment", "name": "web"}},
        {"target": {"kind": "Deployment", "name": "(web|api)"}},
        {"patch": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"},
    ],
)
def test_a_flux_patch_of_an_object_in_the_input_is_refused(patch, write, refusal):
    error = refusal(workload(), write("apps.yaml", flux(patch)))
    assert error.line and "deployment/default/web" in error.cause and "flux build" in error.cause


@pytest.mark.parametrize("target", [{"kind": "Ingress"}, {"kind": "Deployment", "name": "other"}])
def test_a_flux_patch_of_something_else_is_harmless(target, objects):
    assert "deployment/default/web" in objects(workload(), flux({"target": target}))


@pytest.mark.parametrize(("variable", "most"), [("KARPSIM_MAX_VALUES", "300"), ("KARPSIM_MAX_FILE_MIB", "1")])
def test_the_limits_hold_for_all_files_together(variable, most, write, refusal, monkeypatch, tmp_path):
    monkeypatch.setenv(variable, most)
    for index in range(20):
        path = write(f"{index}.yaml", yaml.safe_dump(workload(f"app-{index}")) + "#" * 100_000)
    assert load(path).initial.objects
    assert variable in refusal(tmp_path).cause


@pytest.mark.parametrize("column", ["finish_time", "Stopped At", "runtime_s", "EndTime (UTC)"])
def test_a_column_that_looks_like_an_end_is_not_passed_over(column, write, refusal):
    assert "looks like the end" in refusal(write("pods.csv", f"start,{column},cpu\n0,60,1\n")).cause


def test_started_at_and_finished_at_are_read(write):
    assert load(write("pods.csv", "started_at,finished_at,cpu\n0,60,1\n")).traces == (
        load(write("pods.csv", "start,end,cpu\n0,60,1\n")).traces
    )


@pytest.mark.parametrize("column", ["Start Date", "submit_time"])
def test_a_table_whose_start_is_not_understood_is_not_skipped(column, write, refusal, tmp_path):
    write("web.yaml", workload())
    write("pods.csv", f"{column},end,cpu\n0,60,1\n")
    assert "looks like the start" in refusal(tmp_path).cause


@pytest.mark.parametrize("column", ["replicas", "count", "Num Pods"])
def test_a_row_of_several_pods_is_not_read_as_one(column, write, refusal, scenario):
    path = write("pods.csv", f"start,end,cpu,{column}\n0,60,1,50\n")
    assert "number of pods" in refusal(path).cause
    assert load(scenario(traces=[{"path": str(path), "columns": {"replicas": False}}])).traces


def test_helm_values_that_have_only_variables_are_read(write, tmp_path):
    write("web.yaml", workload())
    write("values.yaml", {"controller": {"env": [{"name": "RESERVED_ENIS", "value": "1"}]}})
    write("other.yaml", {"controller": {"env": [{"name": "FEATURE_GATES", "value": "Other=true"}]}})
    assert load(tmp_path).cloud == load(workload(), set={"cloud.reservedENIs": 1}).cloud != load(workload()).cloud


def test_settings_that_a_release_hides_are_refused(refusal):
    helm = {"parameters": [{"name": "controller.env[0].name", "value": "RESERVED_ENIS"}]}
    argo = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
    argo["spec"] = {"source": {"chart": "karpenter", "helm": helm}}
    patches = [{"kustomize": {"patches": [{"patch": "value: SpotToSpotConsolidation=true"}]}}]
    release = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}
    release["spec"] = {"chart": {"spec": {"chart": "karpenter"}}, "postRenderers": patches}
    assert all("move them to `settings`" in refusal(workload(), one).cause for one in (argo, release))


@pytest.mark.parametrize("body", ["", "<html>502 Bad Gateway</html>", "no org id\n", '{"message": "Forbidden"}'])
def test_a_reply_that_failed_to_download_is_not_skipped(body, write, refusal, scenario, tmp_path):
    labels = {"__name__": "kube_deployment_spec_replicas", "namespace": "default", "deployment": "web"}
    result = [{"metric": labels, "values": [[1768467600, "2"], [1768467660, "3"]]}]
    write(
        "history/replicas.json", json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})
    )
    write("elsewhere.json", body)
    assert load(workload(), tmp_path).traces
    path = write("history/requests.json", body)
    for history in (tmp_path, scenario(traces=[str(path.parent)])):
        error = refusal(workload(), history)
        assert error.file == str(path) and "fetch it again" in error.cause
