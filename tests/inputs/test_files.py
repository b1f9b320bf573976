"""Forms of file, folders, includes and placeholders, and the place that an error names."""

import copy
import gzip
import io
import json

import pytest
import yaml

from sim.inputs import load
from sim.model.values import encode

FORMS = {
    "crlf": lambda items: yaml.safe_dump_all(items).replace("\n", "\r\n"),
    "bom": lambda items: yaml.safe_dump_all(items).encode("utf-8-sig"),
    "utf-16": lambda items: json.dumps({"kind": "List", "items": items}, indent=2).encode("utf-16"),
    "gzip": lambda items: gzip.compress(yaml.safe_dump_all(items).encode()),
    "array": json.dumps,
    "lines": lambda items: "\n".join(map(json.dumps, items)),
    "concatenated": lambda items: "".join(json.dumps(item, indent=1) for item in items),
    "json documents": lambda items: "\n---\n".join(map(json.dumps, items)),
    "yaml list": lambda items: yaml.safe_dump({"kind": "List", "items": items}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_file_reads_alike(form, write, pool, deployment):
    items = [pool(), deployment()]
    assert encode(load(write("input.txt", FORMS[form](items))).initial) == encode(load(*items).initial)


def test_standard_input(monkeypatch, objects, pool):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(pool()).encode())))
    assert "nodepool/general" in objects("-")


def test_dicts_are_left_as_they_were(pool, deployment):
    items = [pool(), deployment()]
    before = copy.deepcopy(items)
    load(*items, set={"nodepool/*:spec.weight": 5, "deployment/web:spec.replicas": "9"})
    assert items == before


@pytest.mark.parametrize("form", ["crlf", "utf-16", "concatenated", "yaml list"])
def test_an_error_names_its_line(form, write, refusal, pool, deployment):
    content = FORMS[form]([pool(), deployment("a"), deployment("b", cpu="lots")])
    lines = (content if isinstance(content, str) else content.decode("utf-16")).splitlines()
    error = refusal(write("input", content))
    assert "lots" in lines[error.line - 1]
    assert error.cause.startswith(
        "deployment/default/b: spec.template.spec.containers[0].resources.requests.cpu: not a"
    )


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ('{"kind": "List",\n"items": [}', 2, "not valid JSON"),
        ("kind: Secret\n---\nkind: Pod\nmetadata:\n\tname: x\n", 5, "not valid YAML"),
        ("kind: NodePool\n{{- if .Values.on }}\nspec: {}\n", 2, "helm template"),
        ("kind: NodePool\nspec: {values: [${ZONE}]}\n", 2, "--var"),
        ("apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\n", 2, "v1alpha5"),
        ("kind: Nodepool\n", 1, "did you mean NodePool?"),
        ("just some words\n", 1, "not Kubernetes objects"),
        ("", None, "is empty"),
        (b"\x1f\x8b\x08broken", None, "gzip"),
        (b"kind: Pod\n\x81\x00\x01\x9d\n", None, "UTF-8"),
        (b"\xef\xbb\xbfkind: Pod\n# caf\xe9\n", 1, "all in UTF-8"),
        ("# é\n".encode() + b"\n" * 9 * 2**20 + b"# \xe9\n", 9 * 2**20 + 2, "UTF-8"),
        ("a: " + "[" * 200 + "]" * 200, 1, "KARPSIM_MAX_NESTING"),
        ("{" + ",".join(f"k{i}: &a{i} [{f'*a{i - 1},' * 9 if i else 0}]" for i in range(30)) + "}", 1, "MAX_ALIASED"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(content, line, cause, write, refusal):
    error = refusal(path := write("bad.yaml", content))
    assert (error.file, error.line) == (str(path), line)
    assert cause in error.cause


def test_a_limit_can_be_raised(monkeypatch, write, refusal, pool):
    path = write("big.gz", gzip.compress(yaml.safe_dump(pool()).encode() + b"\n" * 2**20))
    monkeypatch.setenv("KARPSIM_MAX_FILE_MIB", "1")
    assert "KARPSIM_MAX_FILE_MIB" in refusal(path).cause
    monkeypatch.setenv("KARPSIM_MAX_FILE_MIB", "2")
    assert load(path).name == "big"


def test_a_later_object_replaces_an_earlier_but_keeps_its_replicas(objects, deployment):
    web = objects(deployment(replicas=7), deployment(cpu="2", replicas=None))["deployment/default/web"]
    assert (web.replicas, web.template.requests["cpu"]) == (7, 2000)


def test_includes_are_relative_and_may_not_cycle(write, objects, refusal, scenario, pool):
    write("in/pools/general.yaml", pool())
    assert "nodepool/general" in objects(write("in/a.yaml", scenario(include=["pools"])))
    write("in/b.yaml", scenario(include=["a.yaml"]))
    assert "includes itself" in refusal(write("in/a.yaml", scenario(include=["b.yaml"]))).cause


def test_placeholders_matter_only_where_they_affect_scheduling(write, objects, refusal, deployment):
    web = deployment(replicas="${COUNT}", nodeSelector={"zone": "<<ZONE>>"}, serviceAccountName="${ACCOUNT}")
    path = write("web.yaml", web)
    assert "--var ZONE=" in refusal(path, var={"COUNT": 2}).cause
    filled = objects(path, var={"COUNT": 2, "ZONE": "a"})["deployment/default/web"]
    assert (filled.replicas, filled.template.node_rule.labels) == (2, {"zone": "a"})


def test_secrets_reach_neither_the_model_nor_a_message(write, refusal, deployment):
    web = deployment(annotations={"token": "hunter2", "karpenter.sh/do-not-disrupt": "hunter2"})
    web["spec"]["template"]["spec"]["containers"][0] |= {
        "args": ["hunter2"],
        "env": [{"name": "A", "value": "hunter2"}],
    }
    node_class = {"kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": {"userData": "hunter2"}}
    assert b"hunter2" not in encode(load(web, node_class, {"kind": "Secret", "stringData": {"a": "hunter2"}}))
    for broken in (
        "value: *hunter2",
        'value: "hunter2',
        "value: hunter2: x",
        "value: !hunter2! x",
        "metadata: hunter2",
    ):
        assert "hunter2" not in str(refusal(write("pod.yaml", f"kind: Pod\n{broken}\n")))
    assert "hunter2" not in str(refusal(deployment(annotations={"karpsim/run-time": "hunter2"})))
