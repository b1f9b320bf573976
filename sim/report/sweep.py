"""The report of a sweep."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from sim.experiments.sweep import advice, wording
from sim.experiments.sweep.measures import CONVERGED, EVICTIONS, MONTHLY, Measure, as_time
from sim.experiments.sweep.recommendation import Recommendation
from sim.experiments.sweep.statistics import Estimate
from sim.experiments.sweep.study import Study, VariantRow
from sim.report.drawing import BLUE, GREEN, GREY, INK, ORANGE, QUIET, amounts, legend, picture
from sim.report.page import Block, Code, Page, Section, Text, bullets, table
from sim.report.text import label

if TYPE_CHECKING:
    from sim.experiments.sweep.candidates import SearchResult

_MOST_DRAWN = 24
_PANELS_A_ROW = 2
_ROUND_SECONDS = (1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 7200, 21_600, 86_400)
_TRADE_OFF = "Means with 95% confidence intervals. Lower and further left is better."
_CANDIDATES = "Each dot is a candidate, on the seeds of the search. Most ran once. Lower and further left is better."
_EVERY_RUN = "A grey dot is a run. The coloured dot and its bar are the mean and its 95% confidence interval."
_METHOD = (
    "Every variant meets the same seeds, so each is compared with the baseline seed by seed, by a paired permutation "
    "test. Each p allows for the number of variants (Holm's method), and a difference is real if p is at most 0.05."
)


def page_of(recommendation: Recommendation, command: str, found: "SearchResult | None" = None) -> Page:
    study = recommendation.as_listed
    header, lines = wording.overview(study)
    figures = range(1 + len(study.baseline.columns), len(header) - 2)
    lead = [
        *bullets("Incomplete input", study.gathered("incomplete")),
        *bullets("Recommendation", advice.sentences(recommendation, found)),
        *([Code(advice.as_options(recommendation), "The same, as options")] if recommendation.settings else []),
        *table(header, lines, figures, most=len(lines)),
        *(Text(note, quiet=True) for note in wording.notes(study)),
        *bullets("Runs that failed", wording.failures(study)),
        *bullets("Warnings", study.gathered("warnings")),
    ]
    sections = {
        "Cost against evictions": [*(_candidates(found) if found else _trade_off(recommendation))],
        "What differs": [*_differences(study)],
        "Every run": [*_every_run(study)],
        "Assumptions": [
            *bullets("Assumed", study.gathered("assumptions")),
            *bullets("Not modelled", study.gathered("unmodelled")),
            Text("To repeat this sweep:"),
            Code(command),
        ],
    }
    return Page(wording.headline(study), lead, [Section(title, blocks) for title, blocks in sections.items() if blocks])


def _trade_off(recommendation: Recommendation) -> Iterator[Block]:
    if len(recommendation.study.ran) > 1:
        yield picture("trade-off", "Cost against evictions", 4, partial(_draw_trade_off, recommendation), _TRADE_OFF)


def _candidates(found: "SearchResult") -> Iterator[Block]:
    if len(found.explored.ran) < 2:
        return
    yield picture("trade-off", "Cost against evictions", 4, partial(_draw_candidates, found), _CANDIDATES)
    ranked = sorted(zip(found.candidates, found.explored.rows, strict=True), key=lambda pair: pair[0].score)
    lines = [
        [
            candidate.description,
            str(len(row.sample.runs)),
            *(measure.show(row.estimates[measure].mean) for measure in (MONTHLY, EVICTIONS)),
            "".join(one.text for one in candidate.objections[:1]),
        ]
        for candidate, row in ranked
        if row.sample.runs
    ]
    header = ["changes", "seeds", MONTHLY.title, EVICTIONS.title, "ruled out because"]
    yield from table(header, lines, range(1, 4), "Candidates, the best first", _MOST_DRAWN)


def _differences(study: Study) -> Iterator[Block]:
    if study.comparisons:
        yield Text(f"The baseline is {wording.called(study, study.baseline)}. {_METHOD}")
    for row in study.ran[1:]:
        yield from bullets(wording.called(study, row), wording.differences(study, row))


def _every_run(study: Study) -> Iterator[Block]:
    rows = study.ran[:_MOST_DRAWN]
    if measures := [measure for measure in study.measures if any(measure in row.estimates for row in rows)]:
        height = math.ceil(len(measures) / _PANELS_A_ROW) * (0.9 + 0.3 * len(rows))
        caption = _EVERY_RUN
        if len(rows) < len(study.ran):
            caption += f" These are the first {len(rows)} variants."
        yield picture("runs", "Every run", height, partial(_draw_runs, study, rows, measures), caption)


def _colour(study: Study, row: VariantRow) -> str:
    return BLUE if row in study.pareto else ORANGE


def _margin(estimate: Estimate) -> list[list[float]]:
    """As `errorbar` takes it. No measure can be negative, so no bar goes below 0."""
    if estimate.low is None or estimate.high is None:
        return [[0], [0]]
    return [[max(0, estimate.mean - max(0, estimate.low))], [max(0, estimate.high - estimate.mean)]]


def _place(row: VariantRow) -> tuple[float, float]:
    return row.estimates[EVICTIONS].mean, row.estimates[MONTHLY].mean


def _draw_trade_off(recommendation: Recommendation, figure: Figure) -> None:
    study, axes = recommendation.study, figure.subplots()
    places: dict[tuple[float, float], list[VariantRow]] = {}
    for row in study.ran:
        x, y = row.estimates[EVICTIONS], row.estimates[MONTHLY]
        axes.errorbar(x.mean, y.mean, _margin(y), _margin(x), "o", color=_colour(study, row), elinewidth=1)
        places.setdefault((x.mean, y.mean), []).append(row)
    for place, rows in places.items():
        names = ", ".join(_name(row) if len(study.ran) <= 12 else f"#{row.number}" for row in rows)
        side = -1 if rows[0] in study.pareto else 1  # nothing lies below and left of the front
        aligned: dict[str, Any] = {"ha": "right", "va": "top"} if side < 0 else {}
        axes.annotate(label(names), place, (8 * side, 8 * side), textcoords="offset points", size=8, **aligned)
    front = sorted(place for place, rows in places.items() if rows[0] in study.pareto)
    axes.plot(*zip(*front, strict=True), color=BLUE, linewidth=0.8, linestyle=":")
    axes.set(title=label(", ".join(wording.short_paths(study)), 100))
    today = [row for row in study.ran if row.sample.variant.is_as_given]
    colours = {"no other beats it on both": BLUE, "beaten": ORANGE}
    _finish_trade_off(figure, axes, colours, today[:1], [recommendation.row] if recommendation.settings else [])


def _draw_candidates(found: "SearchResult", figure: Figure) -> None:
    axes = figure.subplots()
    rows = dict(zip(found.candidates, found.explored.rows, strict=True))
    for candidate, row in rows.items():
        if row.sample.runs:
            axes.plot(*_place(row), "o", color=GREY if candidate.objections else BLUE)
    recommended = [] if found.recommendation.is_baseline else [rows[found.leader]]
    _finish_trade_off(figure, axes, {"acceptable": BLUE, "ruled out": GREY}, [found.explored.baseline], recommended)


def _finish_trade_off(
    figure: Figure, axes: Axes, colours: dict[str, str], today: list[VariantRow], recommended: list[VariantRow]
) -> None:
    """Marks today's settings and the recommended ones, and adds the axes' titles and the legend."""
    keys = [(name, Line2D([], [], color=colour, marker="o", ls="")) for name, colour in colours.items()]
    for name, rows, marker, colour in (("today", today, "s", INK), ("recommended", recommended, "o", GREEN)):
        for row in rows:
            (ring,) = axes.plot(*_place(row), marker, color=colour, markersize=13, fillstyle="none", mew=1.6)
            keys.append((name, ring))
    axes.set(xlabel="pods evicted in a run", ylabel="dollars a month")
    axes.margins(0.16)
    amounts(axes.xaxis)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:z,.10g}" if value >= 0 else ""))
    legend(figure, keys)


def _name(row: VariantRow) -> str:
    return label(f"#{row.number} {', '.join(row.columns.values())}", 32)


def _draw_runs(study: Study, rows: list[VariantRow], measures: list[Measure], figure: Figure) -> None:
    grid = figure.subplots(math.ceil(len(measures) / _PANELS_A_ROW), _PANELS_A_ROW, sharey=True, squeeze=False)
    for axes, measure in zip(grid.flat, measures, strict=False):
        _draw_measure(study, rows, measure, axes)
    for axes in grid.flat[len(measures) :]:
        axes.remove()


def _draw_measure(study: Study, rows: list[VariantRow], measure: Measure, axes: Axes) -> None:
    for place, row in enumerate(rows):
        if estimate := row.estimates.get(measure):
            values = list(row.values[measure].values())
            axes.plot(values, [place + 0.22] * len(values), ".", color=GREY, markersize=5)
            axes.errorbar(estimate.mean, place, xerr=_margin(estimate), fmt="o", color=_colour(study, row), ms=4.5)
        else:
            axes.text(0.02, place, "never", color=QUIET, va="center", transform=axes.get_yaxis_transform())
    top = 1 if measure is CONVERGED else axes.dataLim.x1 or 1
    axes.set_yticks(range(len(rows)), list(map(_name, rows)))
    axes.set(title=measure.title, xlim=(-0.03 * top, 1.05 * top), ylim=(len(rows) - 0.4, -0.6))
    step = next((step for step in _ROUND_SECONDS if top <= 4 * step), None) if measure.show is as_time else None
    axes.xaxis.set_major_locator(MultipleLocator(step) if step else MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: measure.show(abs(value))))
