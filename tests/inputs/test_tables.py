"""karpsim's own CSV, and Google's table of events."""

import tracemalloc

import pytest

import sim
from sim.inputs import load
from sim.model.units import GIB
from sim.model.workloads import Workload

PODS = "name,app,start,end,cpu,memory\na,web,0,60,0.5,1Gi\nb,web,30,,2,512Mi\n"
STORY = [(0, "Arrive", "a"), (30, "Arrive", "b"), (60, "Depart", "a")]
GOOGLE = """\
0,,7,0,,0,u,1,9,0.25,0.5,0,1
0,,7,0,5,1,u,1,9,0.25,0.5,0,1
600000000,,8,0,,0,u,1,0,,,,
700000000,,7,0,5,2,u,1,9,0.25,0.5,0,1
700000000,,7,0,,0,u,1,9,0.25,0.5,0,1
"""


@pytest.mark.parametrize(
    "text",
    [
        PODS.replace("\n", "\r\n").encode("utf-16"),
        "Pods\n\n Memory (MiB) ;Pod;App;Start Time;End;CPU\n"
        "512;b;web;30;;2\n;;;;;\n1024;a;web;0;60;0,5\nTotal;;;30;60;2,5\n",
        "name,app,start_ms,end_ms,cpu_milli,memory_gib\na,web,0,60000,500,1\nb,web,30000,NULL,2000,0.5\n",
        "name,app,start,duration,cpu,memory\na,web,1767571200000,1m,500m,1Gi\nb,web,1767571230000,,2,512Mi\n",
        PODS.replace(",0,60,", ",2026-01-05T01:00:00+01:00,2026/01/05 00:01:00 UTC,").replace(",30,", ",1767571230,"),
    ],
    ids=["powershell", "spreadsheet", "units", "epoch", "dates"],
)
def test_tables_as_people_save_them(text, write, story):
    loaded, clean = load(write("a.csv", text)), load(write("b.csv", PODS))
    assert story(loaded) == story(clean) == STORY
    assert [shape.id for shape in loaded.shapes] == [shape.id for shape in clean.shapes]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c,web,01/02/2026 10:00,,1,1Gi", "either way round"),
        ("c,web,2026-01-05,,1,1Gi", "dates are mixed"),
        ("c,web,1,2,1,512", "has no unit"),
        ("c,web,1,2,-1m,1Gi", "is negative"),
        ("a,web,1,2,1,1Gi", "line 2 has the same name"),
    ],
)
def test_what_is_ambiguous_is_refused(row, cause, write, refusal):
    error = refusal(write("pods.csv", PODS + row))
    assert error.line == 4 and cause in error.cause


def test_a_file_with_decimal_commas_is_read_that_way_throughout(write, refusal):
    text = "start;cpu\n0;0,5\n0;1,125\n"
    assert [shape.requests["cpu"] for shape in load(write("a.csv", text)).shapes] == [500, 1125]
    assert "decimals or thousands" in refusal(write("a.csv", text + "3.600;1")).cause


def test_between_semicolons_a_point_could_mark_thousands(write, refusal):
    assert "decimals or thousands" in refusal(write("a.csv", "start;cpu_milli\n0;12.000\n")).cause
    loaded = load(write("a.csv", "start;cpu\n0;1.125\n0;0.5\n"))
    assert [shape.requests["cpu"] for shape in loaded.shapes] == [1125, 500]


def test_other_tables_are_mapped_by_name_or_number(write, scenario, story):
    write("named.csv", "vm,up,down,size\na,0,1,50\nb,0.5,,200\n")
    write("bare.csv", "a,0,1,50\nb,0.5,,200\n")
    for path, columns in ("named.csv", ["VM", "up", "down", "size"]), ("bare.csv", [1, 2, 3, 4]):
        mapping = dict(zip(["name", "start", "end", "cpu"], columns, strict=True))
        trace = {"path": path, "columns": mapping, "units": {"time": "1m", "cpu": "10m"}}
        loaded = load(write("s.yaml", scenario(traces=[trace])))
        assert story(loaded) == STORY and [shape.requests["cpu"] for shape in loaded.shapes] == [500, 2000]


def test_rows_of_replicas_scale_a_given_workload_or_make_one(write, deployment, story):
    text = "time,workload,replicas,cpu\n60,web,9,\n0,web,4,\n0,statefulset/data/db,1,2\n90,data/ghost,1,\n"
    loaded = load(deployment(), write("replicas.csv", text))
    replicas = {o.key: o.replicas for o in loaded.initial.objects if isinstance(o, Workload)}
    assert replicas == {"deployment/default/web": 4, "statefulset/data/db": 1}
    assert story(loaded) == [(60, "Scale", "web", 9)] and "deployment/data/ghost" in loaded.warnings[0]


@pytest.mark.parametrize("scale", [0.25, 2.5])
def test_scale_multiplies_the_load(scale, write, scenario, story):
    write("pods.csv", "start,end,cpu\n" + "".join(f"{n},{n + 5},1\n" for n in range(400)))
    loaded = load(write("s.yaml", scenario(traces=[{"path": "pods.csv", "scale": scale}])))
    assert len(story(loaded)) / 2 == pytest.approx(400 * scale, abs=30)


def test_memory_does_not_follow_the_length_of_a_trace(write, monkeypatch):
    monkeypatch.setattr("sim.inputs.traces.sorting._RUN", 1000)
    monkeypatch.setattr("sim.inputs.traces.sorting._BLOCK", 20)
    peaks = []
    for count in (4_000, 8_000):
        path = write("pods.csv", "start,end,cpu\n" + "".join(f"{n},{n + 5},1\n" for n in reversed(range(count))))
        tracemalloc.start()
        load(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 4_000 < 80


def test_google_tasks(write, scenario, story):
    lines = GOOGLE.splitlines(keepends=True)
    write("parts/0.csv", "".join(lines[:3]))
    write("parts/1.csv", "".join(lines[3:]))
    loaded = load(write("s.yaml", scenario(traces=[{"path": "parts", "machine": {"cpu": 8, "memory": "16Gi"}}])))
    assert [line[:2] for line in story(loaded)] == [(0, "Arrive"), (600, "Arrive"), (700, "Depart"), (700, "Arrive")]
    apart, empty = loaded.shapes
    assert (apart.requests, apart.priority) == ({"cpu": 2000, "memory": 8 * GIB, "pods": 1}, 9)
    assert apart.pod_terms[0].anti and empty.requests == {"pods": 1}


@pytest.mark.parametrize("damaged", ["0,,1,0,,0,u,2", "0,,1,x,,0,u,2,9,0.25,0.5,0,1", "01,0.5,0,1", "0"])
def test_a_damaged_first_row_is_not_taken_for_a_title(damaged, write, refusal):
    assert refusal(write("a.csv", f"Task events, 2011\n{damaged}\n{GOOGLE}")).line == 2
    assert load(write("b.csv", f"Task events, 2011\n\n{GOOGLE}")).traces


@pytest.mark.parametrize("cell", ["NaN", "n/a", "NA"])
@pytest.mark.parametrize(
    "table",
    [
        "start,cpu\n0,{}\n",
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,{},1,0,0\n",
        "0,,1,0,,0,u,2,9,0.25,0.5,0,1\n0,,1,1,,0,u,2,9,{},0.5,0,1\n",
    ],
)
def test_a_request_that_is_not_known_is_not_0(table, cell, write, refusal):
    error = refusal(write("a.csv", table.format(cell)))
    assert error.line == 2 and f"{cell} is not an amount" in error.cause


def test_an_inventory_of_hardware_is_no_trace(deployment, write):
    inventory = write("repo/hosts.csv", "host,created,cpu_model\nrack-1,2024-01-05,Xeon Gold\n")
    assert not load(deployment(), inventory.parent).traces


def test_a_size_under_an_unknown_name_is_not_dropped_from_pods_that_have_no_memory(tmp_path):
    (tmp_path / "pods.csv").write_text("name,start,end,cpu,Arbeitsspeicher (GiB)\na,0,600,1,2\n")
    with pytest.raises(sim.InputError, match="arbeitsspeicher_gib looks like memory"):
        sim.load(tmp_path / "pods.csv")
