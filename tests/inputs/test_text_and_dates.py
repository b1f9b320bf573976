"""Encodings, dates and the names of columns, in files as people save them."""

import pytest

from sim.inputs import load
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.files.streams import Stream
from sim.model.units import GIB, MIB

TEXTS = [
    "name,cpu\nnaïve,1\n",
    "# don\u2019t touch, José\nkind: Pod\n",
    "# 5 € an hour\nkind: Pod\n",
    "kind: Pod # café",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", [*TEXTS, "a,1\n" * MIB + "señor,1\n", "a" * (MIB - 1) + "é\n"], ids=range(6))
def test_text_is_decoded_and_a_guess_is_named(text, encoding, write):
    stream = Stream(write("a.txt", text.encode(encoding)), Diagnostics())
    assert ["".join(stream.lines()) == text, stream.source().data.decode() == text] == [True, True]
    assert bool(stream.notes.assumptions.lines()) == (encoding == "cp1252")


@pytest.mark.parametrize(
    "start",
    [
        *("20260115090000", "202601150900", "2026-01-15 9:00", "2026/1/15 9:00 AM", "15.01.2026 09:00"),
        *("1/15/2026 9:00", "15 Jan 2026 10:00 +0100", "2026-01-15 10:00 UTC+1", "2026-01-15 09:00:00 +0000 UTC"),
    ],
)
def test_dates(start, write, story):
    loaded = load(write("a.csv", f"name,start,end,cpu\na,{start},2026-01-15T10:00:00Z,1\n"))
    assert story(loaded) == [(0, "Arrive", "a"), (3600, "Depart", "a")]


@pytest.mark.parametrize(("length", "seconds"), [("01:30:00", 5400), ("36:00:00", 129600), ("1 days 00:00:01", 86401)])
def test_durations(length, seconds, write, story):
    assert story(load(write("a.csv", f"name,start,duration,cpu\na,0,{length},1\n")))[1] == (seconds, "Depart", "a")


@pytest.mark.parametrize(
    ("start", "length", "cause"),
    [
        ("01/02/2026 09:00", "1h", "either way round"),
        ("09:00 1.2.2026", "1h", "either way round"),
        ("15/01/26", "1h", "four digits"),
        ("09:00", "1h", "four digits"),
        ("2026-01-15 09:00 CST", "1h", "several zones"),
        ("46037.375", "1h", "serial dates"),
        ("20260115", "1h", "YYYYMMDD"),
        ("2.02601E+13", "1h", "too far off"),
        ("0", "01:30", "hours and minutes"),
    ],
)
def test_a_time_that_could_mean_two_things_is_refused(start, length, cause, write, refusal):
    error = refusal(write("a.csv", f"start,duration,cpu\n{start},{length},1\n"))
    assert error.line == 2 and cause in error.cause


@pytest.mark.parametrize("text", ["start_seconds,cpu\n46037,1\n", "start,cpu\n46037,1\n0,1\n"])
def test_seconds_that_are_plainly_seconds(text, write):
    assert load(write("a.csv", text)).traces


@pytest.mark.parametrize(("column", "cell"), [("Memory (KiB)", 2**20), ("RAM", "1Gi"), ("RAM [GiB]", 1)])
def test_names_for_memory(column, cell, write):
    [shape] = load(write("a.csv", f"start,vCPU,{column},cpu_limit\n0,1,{cell},2\n")).shapes
    assert (shape.requests["cpu"], shape.requests["memory"]) == (1000, GIB)


@pytest.mark.parametrize(
    "columns", ["cpu,Memory (pages)", "cpu,memMB", "cpu,GPUs wanted", "cpu,Disk (GB)", "x,CPU MHz"]
)
def test_a_resource_that_is_not_understood_is_refused(columns, write, refusal):
    error = refusal(write("a.csv", f"start,{columns}\n0,1,1\n"))
    assert error.line == 1 and "looks like" in error.cause


def test_a_resource_can_be_ignored(write, scenario):
    write("a.csv", "start,cpu,memory_used,disk\n0,1,1,1\n")
    [shape] = load(write("s.yaml", scenario(traces=[{"path": "a.csv", "columns": {"memory": False}}]))).shapes
    assert "memory" not in shape.requests


@pytest.mark.parametrize("padding", [0, 1])
def test_a_long_file_stays_utf_8_wherever_its_characters_fall(padding, write):
    text = "a" * padding + "é" * 5 * MIB
    assert "".join(Stream(write("a.txt", text.encode()), Diagnostics()).lines()) == text


def test_a_file_that_starts_in_ascii_is_read_as_utf_8_with_no_assumption(tmp_path):
    path, notes = tmp_path / "long.yaml", Diagnostics()
    path.write_bytes(b"kind: ResourceQuota\n" * 500_000 + "# café\n".encode())
    assert list(Stream(path, notes).lines())[-1] == "# café\n"
    assert notes.assumptions.lines() == ()
