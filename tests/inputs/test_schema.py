"""The JSON Schema that ships is current, and agrees with the readers."""

import json
import re
from importlib.resources import files
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from sim.inputs import shipped_scenarios
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.inputs.schema import scenario_schema

SCHEMA = json.loads((files("sim") / "scenario.schema.json").read_bytes())
MANUAL = Path(__file__).parents[2] / "docs" / "scenario.md"


def complaints(document):
    return [error.message for error in Draft7Validator(SCHEMA).iter_errors(document)]


def documents(data):
    return parse_yaml(Source("test", Diagnostics(), data))


def test_the_file_is_current():
    Draft7Validator.check_schema(SCHEMA)
    assert scenario_schema() == SCHEMA, "run `make schema`"


@pytest.mark.parametrize(
    "path", [*shipped_scenarios().values(), Path(__file__).with_name("every-kind.yaml")], ids=lambda path: path.stem
)
def test_every_document_of_a_scenario_passes(path):
    assert not [complaint for document in documents(path.read_bytes()) for complaint in complaints(document)]


def test_the_manuals_examples_pass(scenario):
    blocks = re.findall(rb"```yaml\n(.*?)```", MANUAL.read_bytes(), re.DOTALL)
    examples = [found if "kind" in found else scenario(**found) for block in blocks for found in documents(block)]
    assert examples and not any(map(complaints, examples))


@pytest.mark.parametrize(
    "spec",
    [
        {"duratoin": "1h"},
        {"duration": 60},
        {"karpenter": {"topologyDomains": "some"}},
        {"karpenter": {"featureGates": {"Spot": True}}},
        {"cloud": {"spot": {"discount": 60}}},
        {"timing": {"launch": "1s-2s"}},
        {"timeline": [{"at": "1m"}]},
        {"timeline": [{"drift": {}, "cordon": {}}]},
        {"timeline": [{"scale": {"target": "deployment/web"}}]},
        {"timeline": [{"outage": {"zones": []}}]},
        {"traces": [{"from": "1d"}]},
        {"expect": {"verdict": "fine"}},
    ],
    ids=str,
)
def test_both_refuse_a_mistake(spec, scenario, deployment, refusal):
    assert complaints(scenario(**spec)) and refusal(deployment(), scenario(**spec))
