"""`state` and the report say what each object of an optional feature does."""

from pathlib import Path

import pytest


def state_and_report(karpsim, name):
    run, state = karpsim("run", name, "--report", "report.md"), karpsim("state")
    assert (run.status, state.status) == (0, 0)
    return state.out, Path("report.md").read_text()


def test_state_and_the_report_list_the_overlays_and_those_that_are_ignored(karpsim):
    for text in state_and_report(karpsim, "node-overlay"):
        assert "- NodeOverlay savings-plan changes the price by -30%" in text
        assert "- Karpenter ignores all of NodeOverlay licence" in text


@pytest.mark.parametrize(
    ("name", "said"), [("static-pool", "is static, and has"), ("capacity-buffer", "- CapacityBuffer")]
)
def test_state_and_the_report_list_static_pools_and_buffers(karpsim, name, said):
    for text in state_and_report(karpsim, name):
        assert said in text.partition("Optional features")[2]
