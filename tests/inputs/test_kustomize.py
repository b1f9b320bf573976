"""Folders with kustomizations, rendered by the real programs."""

import shutil

import pytest

from sim.inputs import load
from tests.support.builders import pool, scenario, workload

needs_kustomize = pytest.mark.skipif(
    not (shutil.which("kustomize") or shutil.which("kubectl")), reason="neither kustomize nor kubectl is on PATH"
)
WEB = "deployment/default/web"


@pytest.fixture
def repo(write, tmp_path):
    """A base, and an overlay that scales it."""
    write("base/cluster.yaml", pool(), workload(replicas=2))
    write("base/kustomization.yaml", {"resources": ["cluster.yaml"]})
    write("overlays/prod/kustomization.yaml", overlay(30))
    return tmp_path


def overlay(count, **more):
    return {"resources": ["../../base"], "replicas": [{"name": "web", "count": count}], **more}


def patch(**spec):
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}


@pytest.mark.parametrize("program", ["kustomize", "kubectl"])
def test_either_program_renders_an_overlay(program, repo, objects, monkeypatch, tmp_path_factory):
    only = tmp_path_factory.mktemp("bin")
    (only / program).symlink_to(shutil.which(program) or pytest.skip(f"{program} is not on PATH"))
    monkeypatch.setenv("PATH", str(only))
    assert objects(repo / "overlays/prod")[WEB].replicas == 30
    assert objects(repo / "overlays/prod/kustomization.yaml")[WEB].replicas == 30


def test_without_either_program_it_is_refused(repo, refusal, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    error = refusal(repo / "base")
    assert error.file.endswith("kustomization.yaml") and "install one of them" in error.cause


@needs_kustomize
def test_a_repository_gives_its_one_overlay_and_refuses_to_choose_between_two(repo, write, objects, refusal):
    assert objects(repo)[WEB].replicas == 30 and not load(repo).warnings
    write("overlays/staging/kustomization.yaml", overlay(1))
    assert all(name in str(refusal(repo)) for name in ("prod", "staging", "one cluster"))


@needs_kustomize
def test_components_and_files_outside_the_folder_are_applied(repo, write, objects):
    write("patches/big.yaml", patch(replicas=7))
    write("big/kustomization.yaml", {"kind": "Component", "patches": [{"path": "../patches/big.yaml"}]})
    write("overlays/prod/kustomization.yaml", {"resources": ["../../base"], "components": ["../../big"]})
    assert objects(repo)[WEB].replicas == 7


@needs_kustomize
def test_an_unlisted_manifest_is_named_and_left_out_but_a_scenario_counts(repo, write):
    write("base/old.yaml", workload("old"))
    write("base/story.yaml", scenario(seed=7))
    loaded = load(repo / "base")
    assert loaded.seed == 7 and "deployment/default/old" not in [found.key for found in loaded.initial.objects]
    assert [warning for warning in loaded.warnings if "does not list" in warning and "old.yaml" in warning]


@needs_kustomize
def test_variables_are_filled_after_the_build_and_errors_name_the_file(repo, write, objects, refusal):
    write("base/cluster.yaml", pool(), workload(replicas="${COUNT}"))
    assert objects(repo / "base", var={"COUNT": 5})[WEB].replicas == 5
    error = refusal(repo / "base")
    assert error.file.startswith(str(repo / "base/cluster.yaml")) and "--var COUNT=" in error.cause


@needs_kustomize
def test_a_broken_manifest_is_refused_with_its_line(repo, write, refusal):
    write("base/cluster.yaml", "kind: NodePool\nmetadata:\n  name: a\n   b: c\n")
    error = refusal(repo / "overlays/prod")
    assert (error.file, error.line) == (str(repo / "base/cluster.yaml"), 4)


@needs_kustomize
def test_an_error_of_kustomize_does_not_repeat_the_patch(repo, write, refusal):
    write("overlays/prod/kustomization.yaml", overlay(1, patches=[{"patch": "password: hunter2"}]))
    cause = refusal(repo / "overlays/prod").cause
    assert "kustomize cannot build it" in cause and "hunter2" not in cause


@pytest.mark.parametrize(
    "remote",
    [
        {"resources": ["https://example.invalid/all.yaml"]},
        {"components": ["git@example.invalid:team/repo.git//app"]},
        {"patches": [{"path": "https://example.invalid/patch.yaml"}]},
        {"configMapGenerator": [{"name": "a", "files": ["key=https://example.invalid/a?ref=b"]}]},
    ],
)
def test_a_remote_resource_is_refused_before_any_program_runs(remote, repo, write, refusal, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    write("base/kustomization.yaml", remote)
    error = refusal(repo / "overlays/prod")
    assert error.file == str(repo / "base/kustomization.yaml") and error.line and "fetches nothing" in error.cause


@needs_kustomize
def test_plugins_and_helm_are_not_run(repo, write, refusal):
    script = write("base/plugin.sh", f"#!/bin/sh\ntouch {repo}/ran\n")
    script.chmod(0o755)
    metadata = {"name": "a", "annotations": {"config.kubernetes.io/function": "exec: {path: ./plugin.sh}"}}
    write("base/plugin.yaml", {"apiVersion": "example.com/v1", "kind": "Maker", "metadata": metadata})
    for unsafe in ({"generators": ["plugin.yaml"]}, {"helmCharts": [{"name": "local"}]}):
        write("base/kustomization.yaml", {"resources": ["cluster.yaml"], **unsafe})
        assert "karpsim does not run" in refusal(repo / "base").cause
    assert not (repo / "ran").exists()


@pytest.mark.parametrize("way", ["file", "inline", "folder"])
def test_a_remote_path_in_a_transformer_is_refused_before_any_program_runs(way, repo, write, refusal, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    config = "apiVersion: builtin\nkind: PatchTransformer\npath: https://example.invalid/patch.yaml\n"
    write("base/changes/config.yaml", config)
    write("base/changes/kustomization.yaml", {"resources": ["config.yaml"]})
    entry = {"file": "changes/config.yaml", "inline": config, "folder": "changes"}[way]
    write("base/kustomization.yaml", {"resources": ["cluster.yaml"], "transformers": [entry]})
    assert "fetches nothing" in refusal(repo / "base").cause
