"""What is fuzzed. Each target takes any bytes, and the only failure that it may have is InputError."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import sim
from sim.importing import import_files
from sim.inputs import parse_assignments
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field, Origin
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.inputs.traces.formats import FORMATS
from sim.model.cron import parse_cron
from sim.model.scenario import Scenario
from sim.model.values import decoder, encode

HERE = Path(__file__).parent
EVERY_KIND = HERE.parent / "inputs" / "every-kind.yaml"
WEB = {
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main"}]}},
    },
}
BRIEFLY = {"duration": "20m"}
LOW_LIMITS = {f"KARPSIM_MAX_{name}": "2000" for name in ("REPLICAS", "ACTIONS", "PODS", "EVENTS")}
"""So that an input which is slow is a finding, and not merely large."""


class Target(NamedTuple):
    read: Callable[[bytes], object]
    samples: list[bytes]

    def refusal(self, data: bytes) -> sim.InputError | None:
        try:
            with mock.patch.dict(os.environ, LOW_LIMITS):
                self.read(data)
        except sim.InputError as error:
            return error
        return None


def quantity(data: bytes) -> None:
    assert _field(data).amount("cpu") >= 0


def duration(data: bytes) -> None:
    assert _field(data).duration_ms() >= 0


def cron(data: bytes) -> None:
    next_ms = _field(data).parsed(parse_cron).next_after(0)
    assert next_ms is None or next_ms > 0


def yaml(data: bytes) -> None:
    encode(parse_yaml(Source("fuzz", Diagnostics(), data)))


def assignment(data: bytes) -> None:
    _check_storable(sim.load(EVERY_KIND, set=parse_assignments([os.fsdecode(data)])))


def manifests(data: bytes) -> None:
    with _saved(data) as path:
        _check_storable(sim.load(path))


def simulation(data: bytes) -> None:
    with _saved(data) as path:
        assert sim.run(sim.load(path, set=BRIEFLY)).verdict


def trace(data: bytes) -> None:
    with _saved(data) as path:
        scenario = sim.load(WEB, path, set=BRIEFLY)
    _check_storable(scenario)
    assert sim.run(scenario).verdict


def conversion(data: bytes) -> None:
    with _saved(data) as path:
        encode(import_files([path], path.with_name("out.yaml"), {}).figures)


def _field(data: bytes) -> Field:
    return Field(data.decode(errors="replace"), Origin(Source("fuzz", Diagnostics())))


@contextlib.contextmanager
def _saved(data: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_bytes(data)
        yield path


def _check_storable(scenario: Scenario) -> None:
    for packed in decoder(Scenario).decode(encode(scenario)).traces:
        times_ms = [action.at_ms for action in packed.actions()]
        assert times_ms == sorted(times_ms) and min(times_ms, default=0) >= 0


def _samples(target: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(HERE.glob(f"samples/{target}.*"))]


TARGETS = {
    "quantity": Target(quantity, [b"250m", b"1.5Gi", b"+1e3"]),
    "duration": Target(duration, [b"1h30m", b"2d", b".5s"]),
    "cron": Target(cron, [b"*/15 9-17 1,15 jan-mar mon", b"@daily"]),
    "yaml": Target(yaml, _samples("yaml")),
    "set": Target(
        assignment,
        [
            b"timeline[0].at=5m",
            b"timing.register=20s..35s",
            b'expect={"cost.hourly": "<= 1", findings: [churn]}',
            b"nodepool/*:spec.disruption.budgets=[{nodes: 10%}]",
            b"nodepool/*:spec.template.metadata.labels.example.com/team=a",
        ],
    ),
    "manifests": Target(manifests, [EVERY_KIND.read_bytes()]),
    "simulation": Target(simulation, [EVERY_KIND.read_bytes()]),
    "catalog": Target(conversion, _samples("catalog")),
    "import": Target(conversion, [sample for known in FORMATS for sample in _samples(known.name)]),
    **{known.name: Target(trace, _samples(known.name)) for known in FORMATS},
}
