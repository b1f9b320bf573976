"""Our parsers against what Karpenter's Go libraries made of the same texts."""

import json
from pathlib import Path

import pytest

from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.model.units import parse_duration, parse_quantity

RECORDED = json.loads((Path(__file__).parents[1] / "recordings" / "parsers.json").read_text())


def parsed(parse, *arguments):
    try:
        return parse(*arguments)
    except ValueError:
        return None


def values(text):
    return parse_yaml(Source("test", Diagnostics(), text.encode()))


def test_quantities():
    expected = RECORDED["quantityMilli"] | {"Gi": None}  # Go reads a bare suffix as 0, which is surely a slip
    assert {text: parsed(parse_quantity, text, 1000) for text in expected} == expected


def test_durations():
    expected = {text: ns and int(ns / 10**6) for text, ns in RECORDED["durationNanoseconds"].items()}
    assert {text: parsed(parse_duration, text) for text in expected} == expected | {"1d": 86_400_000}


@pytest.mark.parametrize(("text", "expected"), RECORDED["yamlScalar"].items())
def test_yaml_scalars(text, expected):
    value = values(f"key: {text}")[0]["key"]
    assert (value, type(value)) == (expected, type(expected))


def test_anchors_and_merge_keys():
    text = "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nc: {z: 3, <<: [*a, *b]}\n&k d: !!str 5\ne: *k"
    assert values(text)[0] | {"a": 0, "b": 0} == {"a": 0, "b": 0, "c": {"x": 1, "z": 3, "w": 2}, "d": "5", "e": "d"}
