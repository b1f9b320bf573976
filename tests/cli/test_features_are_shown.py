"""`state` and the report say what each object of an optional feature does."""

import subprocess
import sys

import pytest


def karpsim(folder, *arguments):
    command = [sys.executable, "-m", "sim.cli", *arguments, "--db", str(folder / "runs.db")]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_state_and_the_report_list_the_overlays_and_those_that_are_ignored(tmp_path):
    karpsim(tmp_path, "run", "node-overlay", "--report", str(tmp_path / "report.md"))
    for text in (karpsim(tmp_path, "state"), (tmp_path / "report.md").read_text()):
        assert "- NodeOverlay savings-plan changes the price by -30%" in text
        assert "- Karpenter ignores all of NodeOverlay licence" in text


@pytest.mark.parametrize(
    ("name", "said"), [("static-pool", "is static, and has"), ("capacity-buffer", "- CapacityBuffer")]
)
def test_state_and_the_report_list_static_pools_and_buffers(tmp_path, name, said):
    karpsim(tmp_path, "run", name, "--report", str(tmp_path / "report.md"))
    for text in (karpsim(tmp_path, "state"), (tmp_path / "report.md").read_text()):
        assert said in text.partition("Optional features")[2]
