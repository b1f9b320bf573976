"""The examples in the pages about inputs run as they are written."""

import re
from pathlib import Path

import pytest
import yaml

import sim

DOCS = Path(__file__).parents[2] / "docs"
VM = "vm,subscription,deployment,0,300000,99,3,10,Interactive,1,1.75\n"


def blocks(language, *pages):
    texts = ((DOCS / f"{page}.md").read_text() for page in pages)
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


@pytest.fixture
def cluster(write, pool, deployment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    web = deployment()
    web["metadata"]["namespace"] = "shop"
    write("pods.csv.gz", "start,end,cpu\n" + "0,300000,1\n" * 8)
    write("vmtable.csv.gz", VM)
    return write("dump.json", web), write("pools/general.yaml", pool())


@pytest.mark.parametrize("text", blocks("yaml", "inputs", "scenario", "traces"), ids=lambda text: text[:30])
def test_yaml(text, cluster, write, scenario):
    example = write("example.yaml", text if "kind" in yaml.safe_load(text) else scenario(**yaml.safe_load(text)))
    assert sim.run(sim.load(*cluster, example), db=None).verdict


@pytest.mark.parametrize("text", blocks("csv", "traces"), ids=lambda text: text[:30])
def test_csv(text, write):
    summary = sim.run(sim.load(write("example.csv", text)), db=None).to_dict()
    assert summary["pods"]["running"] and not summary["warnings"]


def test_set(cluster, scenario):
    changes = [found for text in blocks("sh", "scenario") for found in re.findall(r"--set '?([^=]+)=([^'\n]+)", text)]
    assert changes and sim.load(*cluster, scenario(timeline=[{"drift": {}}]), set=dict(changes))
