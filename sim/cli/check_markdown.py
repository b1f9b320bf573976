"""The outcome of `check`, as a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from sim.analysis.phrases import counted
from sim.cli import check_wording as wording
from sim.cli import upgrade_wording
from sim.model.plain import Json
from sim.report.text import markdown, one_line

_MOST_BYTES = 60_000
"""GitHub refuses a comment of over 65,536 characters. The rest is left for whoever posts it."""
_SIZES = ((20, 2000), (8, 600), (3, 200), (1, 60))
"""The most items in a list and characters in a text, from the fullest comment to the shortest."""
_IMAGE = re.compile(r"(?<!\S)([\w./-]+@[\w.:-]*\w)(?![^\s,.])", re.ASCII)


def check_markdown(found: Json) -> str:
    comments = (_Comment(found, *size).text() for size in _SIZES)
    return next(comment for comment in comments if len(comment.encode()) <= _MOST_BYTES)


class _Comment:
    """One rendering of the comment, with limits on the length of its lists and texts."""

    def __init__(self, found: Json, most: int, longest: int) -> None:
        self._found = found
        self._most = most
        self._longest = longest

    def text(self) -> str:
        return "\n\n".join(self._blocks()) + "\n"

    def _blocks(self) -> Iterator[str]:
        found = self._found
        yield f"### {'✅' if found['ok'] else '❌'} karpsim: {markdown(wording.title(found))}"
        yield self._escaped(wording.why(found))
        yield from (
            f"**Incomplete input:** {self._escaped(sign)}" for sign in found["change"]["incomplete"][: self._most]
        )
        rows = (f"| {label} | {'<br>'.join(map(self._escaped, lines))} |" for label, lines in wording.facts(found))
        yield "\n".join(["| | |", "|---|---|", *rows])
        sections = [section for section in wording.sections(found) if section[1]]
        for title, findings, is_shown in sorted(sections, key=lambda section: not section[2]):
            items = _bullets(self._findings(findings))
            yield f"**{title}**\n\n{items}" if is_shown else _folded(f"{title} ({len(findings):,})", items)
        yield from self._upgrade(found["upgrade"]) if found["upgrade"] else ()
        if caveats := list(self._caveats()):
            yield _folded("Caveats", "\n\n".join(caveats))

    def _upgrade(self, upgrade: Json) -> Iterator[str]:
        for title, entries, is_shown in upgrade_wording.sections(upgrade):
            lines = (
                self._escaped(text) + (f" [commit]({url})" if url else "") for text, url in entries[: 3 * self._most]
            )
            if items := _bullets(lines):
                yield f"**{title}**\n\n{items}" if is_shown else _folded(f"{title} ({len(entries):,})", items)

    def _findings(self, findings: list[Json]) -> Iterator[str]:
        for finding in findings[: self._most]:
            yield f"`{finding['code']}` {self._escaped(wording.message(finding))}{self._remedy(finding)}"
        for code, count in Counter(finding["code"] for finding in findings[self._most :]).items():
            yield f"`{code}` and {count:,} more of this kind, which `--json` lists"

    def _remedy(self, finding: Json) -> str:
        if finding.get("reason"):
            return f"<br>**Accepted because:** {self._escaped(finding['reason'])}"
        if "status" not in finding or not finding["advice"]:
            return ""
        return f"<br>**{'Fix' if finding['fails'] else 'Advice'}:** {self._escaped(finding['advice'])}"

    def _caveats(self) -> Iterator[str]:
        run = self._found["change"]
        lists = {
            "Warnings": wording.warnings(self._found),
            "Not modelled": run["unmodelled"],
            "Assumptions": run["assumptions"],
        }
        for title, lines in lists.items():
            rest = [f"and {counted(len(lines) - self._most, 'other')}"] if len(lines) > self._most else []
            if lines:
                yield f"**{title}**\n\n{_bullets(map(self._escaped, [*lines[: self._most], *rest]))}"

    def _escaped(self, text: str) -> str:
        """A name such as al2023@v1 is set as code, where it mentions nobody and can still be copied."""
        pieces = _IMAGE.split(one_line(text, self._longest))
        return "".join(f"`{piece}`" if index % 2 else _spaced(piece) for index, piece in enumerate(pieces))


def _spaced(text: str) -> str:
    """Escaped, but with the spaces at its ends."""
    return text.replace(text.strip(), markdown(text), 1)


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
