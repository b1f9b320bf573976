"""Small inputs with known answers, which are model-labelled. cases/README.md describes the form."""

import json
import operator
import re
import shutil
from pathlib import Path

import pytest
import yaml

CASES = Path(__file__).parent / "cases"
NAMES = sorted(str(path.parent.relative_to(CASES)) for path in CASES.glob("*/*/case.yaml"))
BOUNDS = {">=": operator.ge, "<=": operator.le}


def value_at(output, path):
    for key in filter(None, path.split(".")):
        output = [entry.get(key) for entry in output] if isinstance(output, list) else (output or {}).get(key)
    return output


def text_at(output, path):
    if path == "findings":
        return " ".join(f"{finding['message']} {finding['advice']}" for finding in output["findings"])
    return json.dumps(value_at(output, path))


def holds(actual, wanted):
    if isinstance(wanted, str) and wanted[:2] in BOUNDS:
        return actual is not None and BOUNDS[wanted[:2]](actual, float(wanted[2:]))
    if isinstance(wanted, str) and (ends := re.fullmatch(r"(\d+)\.\.(\d+)", wanted)):
        return actual is not None and int(ends[1]) <= actual <= int(ends[2])
    return actual == wanted


def check_output(output, expect):
    for path, wanted in expect.get("values", {}).items():
        assert holds(value_at(output, path), wanted), (path, value_at(output, path), wanted)
    for path, patterns in expect.get("match", {}).items():
        assert [pattern for pattern in patterns if not re.search(pattern, text_at(output, path))] == []
    for path, patterns in expect.get("absent", {}).items():
        assert [pattern for pattern in patterns if re.search(pattern, text_at(output, path))] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_case_gets_its_known_answer(name, karpsim, tmp_path):
    case = yaml.safe_load((CASES / name / "case.yaml").read_text())
    if any((CASES / name).rglob("kustomization.yaml")) and not (shutil.which("kustomize") or shutil.which("kubectl")):
        pytest.skip("needs kustomize or kubectl")
    shutil.copytree(CASES / name, tmp_path, dirs_exist_ok=True)
    for link, target in case.get("links", {}).items():
        (tmp_path / link).symlink_to(target)
    if "before" in case:
        assert karpsim(*case["before"]).status == 0
    done, expect = karpsim(*case["command"], "--json"), case["expect"]
    assert done.status == expect["exit"], done.err
    assert [pattern for pattern in expect.get("stderr", []) if not re.search(pattern, " ".join(done.err.split()))] == []
    if done.status != 2:
        check_output(done.json, expect)
