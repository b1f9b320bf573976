"""Whatever the input, the only failure is InputError, and what loads can be stored and read back."""

import contextlib
import copy
from pathlib import Path

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.inputs import load
from sim.model.errors import InputError
from sim.model.scenario import Scenario
from sim.model.values import decoder, encode

SAMPLE = Path(__file__).with_name("every-kind.yaml")
OBJECTS = list(yaml.safe_load_all(SAMPLE.read_text()))
ODD_SCALARS = [None, True, 0, -1, 1.5, 10**30, 1e308, "", "x", "*", "a/b", "-5s", "\0", "${X}"]
ODD = [*ODD_SCALARS, [], [None], ["x"], [[]], [{}], {}, {"x": []}]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def places(value, steps=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in children:
        yield (*steps, step)
        yield from places(child, (*steps, step))


def survives(*inputs, **options):
    with contextlib.suppress(InputError):
        decoder(Scenario).decode(encode(load(*inputs, **options)))


def with_value(steps, value):
    objects = container = copy.deepcopy(OBJECTS)
    for step in steps[:-1]:
        container = container[step]
    container[steps[-1]] = value
    return {"kind": "List", "items": objects}


def test_the_sample_is_good():
    assert load(SAMPLE).warnings == ()


@seeded
@given(st.sampled_from(list(places(OBJECTS))), st.sampled_from(ODD))
def test_any_value_in_any_field(steps, value):
    survives(with_value(steps, value))


@seeded
@given(st.data())
def test_any_damage_to_the_text(tmp_path_factory, data):
    text = SAMPLE.read_bytes()
    at = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.binary(max_size=3) | st.text("{}[]&*!:-?#\n\"'", max_size=4).map(str.encode))
    path = tmp_path_factory.getbasetemp() / "damaged.yaml"
    path.write_bytes(text[:at] + inserted + text[at + data.draw(st.integers(0, 9)) :])
    survives(path)


@seeded
@given(
    st.lists(
        st.sampled_from(["nodepool/*:spec", "timeline", "cloud", "zones", "0", "[9]", "", "kind", ":"]), max_size=4
    ),
    st.text("[]{}\"'1a:,*", max_size=6) | st.sampled_from(ODD),
)
def test_any_set(names, value):
    survives(SAMPLE, set={".".join(names): value})
