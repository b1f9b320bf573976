"""Applies `accept` to `lint`, which knows nothing of it, and gathers what it set apart anywhere in a check."""

from collections.abc import Iterator, Sequence

from sim.experiments.check.judgement import LINT, Evidence
from sim.model.plain import Json
from sim.model.scenario import Acceptance


def unaccepted(linted: list[Json], accept: Sequence[Acceptance]) -> list[Json]:
    def is_accepted(finding: Json, key: str) -> bool:
        return any(entry.covers(finding["code"], key, finding["object"]) for entry in accept)

    return [one for one in linted if not all(is_accepted(one, key) for key in one["affected"])]


def accepted_in(evidence: Evidence, linted: list[Json]) -> list[Json]:
    """Each problem is told from the first run that shows it, or else from `lint`."""
    firsts: dict[tuple[str, str], Json] = {}
    for finding in (*_of_runs(evidence), *_of_lint(evidence, linted)):
        firsts.setdefault((finding["code"], finding["object"]), finding)
    return list(firsts.values())


def unmatched_in(evidence: Evidence, linted: list[Json]) -> list[str]:
    """An entry of `accept` is needed if it matches in `lint` or in any run with the change."""
    summaries = [summary for runs in evidence.runs.values() for summary in runs.after.summaries]
    unlinted = (entry for entry in evidence.pair.changed.accept if not any(_matches(entry, one) for one in linted))
    return [text for text in map(str, unlinted) if all(text in summary["unmatchedAccept"] for summary in summaries)]


def _of_runs(evidence: Evidence) -> Iterator[Json]:
    for name, runs in evidence.runs.items():
        yield from (one | {"shownBy": name} for summary in runs.after.summaries for one in summary["accepted"])


def _of_lint(evidence: Evidence, linted: list[Json]) -> Iterator[Json]:
    for finding in (one for one in linted if one not in evidence.lint_after):
        reasons = (entry.reason for entry in evidence.pair.changed.accept if entry.reason and _matches(entry, finding))
        yield finding | {"reason": " ".join(dict.fromkeys(reasons)), "shownBy": LINT}


def _matches(entry: Acceptance, finding: Json) -> bool:
    return entry.covers(finding["code"], finding["object"], *finding["affected"])
