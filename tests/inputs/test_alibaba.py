"""Alibaba's 2025 trace."""

import gzip

import pytest

from sim.inputs import load
from sim.model.units import GIB

TRACE = """\
instance_sn,app_name,cpu_request,gpu_request,rdma_request,memory_request,disk_request,max_instance_per_node,\
creation_time,deletion_time
old,a,12,1,25,0.5,640.0,8,,20.000000002
next,a,12,1,25,0.5,640.0,8,20.0,
brief,b,2,0,0,8.0,1.0,-1,5.0,5.0
late,b,2,0,0,8.0,1.0,-1,30.0,40.0
"""


def test_a_trace_alone_is_replayed_on_a_default_pool_that_fits_it(write, story):
    loaded = load(write("trace.gz", gzip.compress(TRACE.encode())))
    assert story(loaded) == [
        (0, "Arrive", "old"),
        (20, "Depart", "old"),
        (20, "Arrive", "next"),
        (30, "Arrive", "late"),
        (40, "Depart", "late"),
    ]
    capped, free = loaded.shapes
    assert capped.requests == {
        "cpu": 12000,
        "memory": GIB // 2,
        "ephemeral-storage": 640 * GIB,
        "nvidia.com/gpu": 1,
        "pods": 1,
    }
    assert (capped.spreads[0].max_skew, capped.tolerations[0].key, free.spreads) == (8, "nvidia.com/gpu", ())
    assert loaded.initial.objects[0].disks[0].size > 640 * GIB
    assert "trace.gz: dropped pods that last no time (1)" in loaded.assumptions
    assert "RDMA" in loaded.unmodelled[0]


def test_a_window(write, scenario, story):
    write("trace.csv", TRACE)
    loaded = load(write("s.yaml", scenario(traces=[{"path": "trace.csv", "from": "25s", "to": "35s"}])))
    assert story(loaded) == [(0, "Arrive", "next"), (5, "Arrive", "late")]


@pytest.mark.parametrize(
    "text",
    [
        TRACE.replace(",", ";").replace(".", ","),
        TRACE.replace(",", "\t").replace("\n", "\r\n"),
        "Export of May\n\n" + TRACE.replace("app_name", " App Name ") + ",,,\n\n",
        "\n".join([TRACE.splitlines()[0], *reversed(TRACE.splitlines()[1:])]),
    ],
    ids=["semicolons", "tabs", "title", "unsorted"],
)
def test_files_as_people_save_them(text, write):
    assert load(write("a.csv", text)).traces[0].chunks == load(write("b.csv", TRACE)).traces[0].chunks


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,a,many,0,0,1,1,1,1,2", "cpu_request: is not a plain number"),
        ("x,a,-1,0,0,1,1,1,1,2", "at least 0"),
        ('x,a,1,0,0,1,1,1,"1,200",2000', "decimals or thousands"),
        ("x,a,1", "3 cells"),
        ("old,a,1,0,0,1,1,1,1,2", "line 2"),
    ],
)
def test_bad_rows(row, cause, write, refusal):
    error = refusal(write("trace.csv", TRACE + row))
    assert error.line == 6 and cause in error.cause
