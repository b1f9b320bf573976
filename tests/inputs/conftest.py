"""Small manifests for the tests to start from."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

from sim.inputs import load
from sim.model.errors import InputError


def _deployment(name="web", cpu="1", replicas=3, kind="Deployment", annotations=None, **pod_spec):
    container = {"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}
    metadata = {"labels": {"app": name}, "annotations": annotations or {}}
    spec = {"template": {"metadata": metadata, "spec": {"containers": [container], **pod_spec}}}
    if kind != "Job":
        spec["selector"] = {"matchLabels": {"app": name}}
    if replicas is not None and kind not in ("Job", "DaemonSet"):
        spec["replicas"] = replicas
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def _pool(name="general", **spec):
    node = {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}}
    spec = {"template": {"spec": node | spec.pop("node", {})}, **spec}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


@pytest.fixture
def deployment():
    return _deployment


@pytest.fixture
def pool():
    return _pool


@pytest.fixture
def scenario():
    return lambda **spec: {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": "test"}, "spec": spec}


@pytest.fixture
def objects():
    """Loads, and gives the initial objects by key."""
    return lambda *inputs, **options: {o.key: o for o in load(*inputs, **options).initial.objects}


@pytest.fixture
def story():
    """What a Scenario's traces do: the second, the action, and its subject's own name with any count."""

    def line(action):
        subject = getattr(action, "target", "") or getattr(action, "member", "")
        subject = subject or "".join(o.name for o in getattr(action, "objects", ()))
        count = [action.replicas] if hasattr(action, "replicas") else []
        return action.at_ms // 1000, type(action).__name__, subject.rpartition("/")[2], *count

    return lambda loaded: [line(a) for trace in loaded.traces for a in trace.actions() if not hasattr(a, "mark")]


@pytest.fixture
def write_lines(write):
    return lambda name, *values: write(name, "".join(json.dumps(value) + "\n" for value in values))


@pytest.fixture
def refusal():
    def refuse(*inputs, **options) -> InputError:
        with pytest.raises(InputError) as caught:
            load(*inputs, **options)
        return caught.value

    return refuse


@pytest.fixture
def write(tmp_path) -> Callable[..., Path]:
    """Writes text, bytes, or objects as YAML."""

    def write_file(name, *content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content[0] if isinstance(content[0], str | bytes) else yaml.safe_dump_all(content, sort_keys=False)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return path

    return write_file
