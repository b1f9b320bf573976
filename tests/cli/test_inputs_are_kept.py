"""No command writes over a file that it reads, however it came to read it."""

from pathlib import Path

import pytest

PODS = "start,end,cpu\n0,60,1\n"


@pytest.fixture
def files(karpsim):
    contents = {
        "included.md": karpsim("scenarios", "pinned-spread").out,
        "applied.md": "{kind: Namespace, metadata: {name: shop}}",
        "trace.md": PODS,
        "top.yaml": "{kind: Scenario, spec: {include: [included.md], traces: [trace.md], "
        "timeline: [{apply: [applied.md]}]}}",
    }
    for name, text in contents.items():
        Path(name).write_text(text)
    Path("link.md").symlink_to("trace.md")
    return contents


@pytest.mark.parametrize("output", ["included.md", "applied.md", "trace.md", "link.md"])
@pytest.mark.parametrize(
    "command",
    [
        "run top.yaml --report",
        "shrink top.yaml -o",
        "sweep top.yaml --csv",
        "scale top.yaml --report",
        "check top.yaml --change pinned-spread --markdown",
    ],
)
def test_what_a_scenario_names_is_refused_before_any_work(command, output, files, karpsim):
    done = karpsim(*command.split(), output)
    assert (done.status, done.out) == (2, "") and "is an input" in done.err
    assert {name: Path(name).read_text() for name in files} == files


def test_the_trace_that_import_writes_beside_its_output(karpsim):
    Path("week.trace.gz").write_text(PODS)
    done = karpsim("import", "week.trace.gz", "-o", "week.yaml")
    assert done.status == 2 and "is an input" in done.err
    assert Path("week.trace.gz").read_text() == PODS


def test_one_command_may_replace_what_another_read(karpsim):
    Path("pods.csv").write_text(PODS)
    importing = ("import", "pods.csv", "-o", "week.yaml")
    assert [karpsim(*command).status for command in (importing, ("lint", "week.yaml"), importing)] == [0, 0, 0]
