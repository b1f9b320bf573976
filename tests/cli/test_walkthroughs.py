"""The README and the tutorial, followed as a reader would."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_each_command_prints_what_the_page_shows(karpsim, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, content in re.findall(r"`(\w+\.yaml)`[^`]*```yaml\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content, encoding="utf-8")
    sessions = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL)).split("$ karpsim ")[1:]
    assert sessions
    for command, *shown in map(str.splitlines, sessions):
        done = karpsim(*shlex.split(command))
        assert done.status == 0, command
        assert [line for line in shown if squeezed(line) not in squeezed(done.out)] == [], command


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert len(links) > len(pages)
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
