"""What it costs to decide the replicas with HPAs, against replaying the same changes from a history."""

import json
import math
from random import Random
from statistics import median

import pytest
import sqlalchemy

from tests.benchmarks.measure import python
from tests.support.autoscaling import hpa, utilization
from tests.support.builders import pool, scenario, workload

pytestmark = pytest.mark.benchmark

MINUTES = 24 * 60


def cores(chance):
    """A day of load that swings by a third around its mean, with 3% of noise in each sample."""
    mean, peak = chance.uniform(0.6, 3), chance.uniform(600, 900)
    wave = (1 + math.cos((minute - peak) / MINUTES * math.tau) / 3 for minute in range(MINUTES))
    return [round(mean * level * chance.gauss(1, 0.03), 3) for level in wave]


def run(folder, name, objects, series):
    result = [{"metric": {"namespace": "default", **labels}, "values": values} for labels, values in series]
    (folder / f"{name}.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    (folder / f"{name}-reply.json").write_text(json.dumps(reply))
    files = [str(folder / f"{name}{end}") for end in (".json", "-reply.json", ".db")]
    measured = python("-m", "sim.cli", "run", *files[:2], "--json", "--db", files[2])
    summary = json.loads(measured.output)
    print(f"\n{name}: {measured}; {summary['events']:,} events, {summary['pods']['created']:,} pods")
    return summary, measured


def recorded_replicas(database, replicas):
    changes = {name: [[0, str(count)]] for name, count in replicas.items()}
    with sqlalchemy.create_engine(f"sqlite:///{database}").connect() as connection:
        query = "SELECT at_ms, subject, payload FROM events WHERE kind = 'WorkloadScaled' ORDER BY seq"
        for at_ms, subject, payload in connection.execute(sqlalchemy.text(query)):
            changes[subject.rpartition("/")[2]].append([at_ms / 1000, str(json.loads(payload)["replicas"])])
    return [({"deployment": name}, [*values, [60 * MINUTES, values[-1][1]]]) for name, values in changes.items()]


@pytest.mark.parametrize("count", [50, 500])
def test_a_day_of_hpas(tmp_path, count):
    chance = Random(1)
    loads = {f"app-{number}": cores(chance) for number in range(count)}
    replicas = {name: math.ceil(samples[0] / 0.3) for name, samples in loads.items()}
    cluster = [scenario(duration="1d"), pool(consolidateAfter="5m")]
    cluster += [workload(name, count, "500m") for name, count in replicas.items()]
    series = [
        ({"deployment": name, "load": "cpu"}, [[60 * minute, str(value)] for minute, value in enumerate(samples)])
        for name, samples in loads.items()
    ]
    hpas, ratios = [hpa(utilization(60), name=name) for name in loads], []
    for _ in range(5):  # the machine's speed drifts between two runs
        (tmp_path / "hpas.db").unlink(missing_ok=True)
        decided, with_hpas = run(tmp_path, "hpas", [*cluster, *hpas], series)
        replayed, without = run(tmp_path, "replay", cluster, recorded_replicas(tmp_path / "hpas.db", replicas))
        ratios.append(with_hpas.cpu_seconds / without.cpu_seconds)
    print(f"{count} HPAs take {median(ratios):.2f} times the CPU of the replay, the median of {len(ratios)} pairs")
    assert decided["pods"]["created"] == pytest.approx(replayed["pods"]["created"], rel=0.01)
