"""A study as CSV, one line a run."""

import csv
import io
from collections.abc import Iterable, Iterator

from sim.experiments.sweep.measures import CONVERGED, LAUNCHES, MEASURES, Measure
from sim.experiments.sweep.study import Study, VariantRow

_MEASURES = [measure for measure in MEASURES if measure not in (CONVERGED, LAUNCHES)]
_FROM_SUMMARY = ("simulatedSeconds", "cost.total", "cost.hourly", "pods.pending", "nodes.launched", "nodes.peak")
_LAST_COLUMNS = ("findings", "digest", "error", "incomplete")
_STARTS_A_FORMULA = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms


def as_csv(study: Study) -> str:
    measures = [*_MEASURES, *(measure for measure in study.added if measure.key not in _FROM_SUMMARY)]
    figures = [*(measure.key for measure in measures), *_FROM_SUMMARY]
    header = ["variant", *study.baseline.columns, "seed", "verdict", *figures, *_LAST_COLUMNS]
    lines: list[Iterable[object]] = [header]
    lines += (_line(row, seed, measures) for row in study.rows for seed in study.seeds)
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet which splits at semicolons finds no new cell inside it.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, line) for line in lines)
    return text.getvalue()


def _line(row: VariantRow, seed: int, measures: list[Measure]) -> Iterator[object]:
    yield from (row.number, *row.columns.values(), seed)
    if seed in row.sample.failures:
        yield from ("failed", *[""] * (len(measures) + len(_FROM_SUMMARY)), "", "", row.sample.failures[seed].error, "")
        return
    run = row.sample.runs[seed]
    yield run["verdict"]
    yield from (row.values[measure].get(seed, "") for measure in measures)
    for path in _FROM_SUMMARY:
        outer, _, inner = path.partition(".")
        yield run[outer][inner] if inner else run[outer]
    yield from (" ".join(dict.fromkeys(finding["code"] for finding in run["findings"])), run["digest"], "")
    yield "; ".join(run["incomplete"])


def _inert(cell: object) -> object:
    """Text that a spreadsheet would evaluate gets a leading apostrophe."""
    is_live = isinstance(cell, str) and (cell.lstrip().startswith(_STARTS_A_FORMULA) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if is_live else cell
