"""karpsim scale"""

from pathlib import Path

import pytest


def test_a_result_is_printed_stored_and_drawn_again(karpsim):
    done = karpsim("scale", "topology", "--sizes", "100,300")
    assert "at 300 nodes: 300 with scan (exponent 1.00); 1 with node-first (exponent 0.00)" in done.out
    assert karpsim("scale", "topology", "--stored", "--report", "page.html").out == done.out
    page = Path("page.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "karpsim scale topology --sizes 100,300" in page) == (3, True)


@pytest.mark.parametrize("name", ["topology", "interruption", "domains"])
def test_each_experiment_gives_the_same_form_even_at_the_least_size(karpsim, name):
    document = karpsim("scale", name, "--sizes", "1", "--json", "--report", "page.md").json
    assert document["experiment"] == name
    for series in document["series"]:
        assert series.keys() >= {"variant", "exponent", "points"}
        assert series["points"][0].keys() >= {"size", "calls", "examined", "seconds"}
    assert list(Path().glob("page-*.png"))


def test_inputs_are_grown(karpsim):
    done = karpsim("scale", "pinned-spread", "--factors", "1,2", "--report", "page.html")
    assert done.status == 0
    assert "Provisioning does not time out up to x2" in done.out and "the verdict is stuck" in done.out
    assert karpsim("scale", "growth", "--stored").out == done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("topolgy", "did you mean topology?"),
        ("topology --sizes 0", "whole numbers"),
        ("topology --sizes 10,x", "whole numbers"),
        ("topology --factors 2", "--factors does not go with"),
        ("topology --report page.pdf", ".html or .md"),
        ("topology --stored", "no such database"),
        ("pinned-spread --sizes 2", "--sizes does not go with"),
        ("pinned-spread --factors 1.5", "whole numbers"),
    ],
)
def test_bad_input_makes_no_database(karpsim, arguments, cause):
    done = karpsim("scale", *arguments.split())
    assert (done.status, cause in done.err, list(Path().iterdir())) == (2, True, [])
