"""A study in words and cells, the same for the terminal and the report."""

import re
from collections.abc import Iterator

from sim.analysis.phrases import counted, duration, listed
from sim.experiments.sweep.measures import CONVERGED, Measure
from sim.experiments.sweep.statistics import Estimate
from sim.experiments.sweep.study import Comparison, Study, VariantRow


def headline(study: Study) -> str:
    first, last = study.seeds[0], study.seeds[-1]
    seeds = f"seed {first}" if first == last else f"seeds {first} to {last}"
    return f"{study.name}: {counted(len(study.rows), 'variant')} over {seeds}"


def short_paths(study: Study) -> list[str]:
    """The last name of each varied path, where that tells it from the others."""
    paths = list(study.baseline.columns)
    ends = [re.split("[.:]", path)[-1] for path in paths]
    return [end if ends.count(end) == 1 and not end.isdigit() else path for path, end in zip(paths, ends, strict=True)]


def called(study: Study, row: VariantRow) -> str:
    if name := row.sample.variant.name:
        return f"#{row.number} {name}"
    pairs = zip(short_paths(study), row.settings.values(), strict=True)
    return " ".join([f"#{row.number}", *(f"{path}={value}" for path, value in pairs)])


def overview(study: Study) -> tuple[list[str], list[list[str]]]:
    """A header, and a line for each variant."""
    measures = [measure for measure in study.measures if measure is not CONVERGED]
    header = ["#", *short_paths(study), *(measure.title for measure in measures), "verdicts", "Pareto"]
    return header, [
        [
            str(row.number),
            *row.columns.values(),
            *(with_margin(measure, row.estimates.get(measure)) for measure in measures),
            _verdicts(row),
            "*" if row in study.pareto else "",
        ]
        for row in study.rows
    ]


def with_margin(measure: Measure, estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    margin = "" if estimate.high is None else f" ±{measure.show(round(estimate.high - estimate.mean, 6))}"
    return measure.show(abs(estimate.mean)) + margin


def _verdicts(row: VariantRow) -> str:
    counts = row.verdicts | {"failed": len(row.sample.failures)}
    parts = {verdict: f"{count} {verdict}" for verdict, count in counts.items() if count}
    if "converged" in parts:
        share = row.estimates[CONVERGED]
        parts["converged"] += f" ({share.low:.0%} to {share.high:.0%})"
    return ", ".join(parts.values())


def differences(study: Study, row: VariantRow) -> list[str]:
    """How the variant differs from the baseline, in plain words."""
    own = [comparison for comparison in study.comparisons if comparison.row is row]
    lines = [_difference(study, comparison) for comparison in own if comparison.conclusion != "same"]
    if same := [comparison.measure.title for comparison in own if comparison.conclusion == "same"]:
        lines.append(f"the same on every seed: {listed(same, most=len(same))}")
    return lines


def _difference(study: Study, comparison: Comparison) -> str:
    measure, change = comparison.measure, comparison.difference.mean
    before = study.baseline.estimates[measure].mean
    amount = with_margin(measure, comparison.difference)
    if abs(change) < 10 * before and measure is not CONVERGED:  # a share of almost nothing, or of a share, misleads
        amount += f" ({abs(change) / before:.1%})"
    p = p_value(comparison)
    judgement = {
        "real": f"a real difference ({p})",
        "noise": f"only noise, as far as these seeds show ({p})",
        "too-few-seeds": f"too few seeds to tell ({comparison.pairs}, and it takes {study.seeds_needed})",
    }
    return f"{measure.title} {_direction(change)} {amount}: {judgement[comparison.conclusion]}"


def p_value(comparison: Comparison) -> str:
    return "p < 0.001" if comparison.p < 0.001 else f"p = {comparison.p:.2g}"


def _direction(change: float) -> str:
    if change == 0:
        return "changes by"
    return "up" if change > 0 else "down"


def notes(study: Study) -> Iterator[str]:
    """How to read the overview, and what could mislead in it."""
    yield "Figures are means with 95% confidence intervals. * marks what no variant beats on both cost and evictions."
    if study.over_history:
        yield "Cost is for the recorded period of the history, after any warm-up."
    if study.span_seconds:
        span = duration(study.span_seconds)
        yield (
            f"The runs differ in length, so each is costed to {span}, the longest, at its final hourly rate. "
            "To simulate a span of your own, give --duration."
        )
    if owing := [f"#{row.number}" for row in study.pareto if set(row.verdicts) != {"converged"}]:
        yield f"Marked, but did not always converge: {listed(owing, most=8)}. Pods that never run cost nothing."
    if missing := [one.title for one in study.added if not any(one in row.estimates for row in study.rows)]:
        yield f"No run has a number at {listed(missing)}."
    if len(study.ran) > 1 and len(study.seeds) < study.seeds_needed:
        yield f"Too few seeds to tell a difference from noise: give --seeds {study.seeds_needed} or more."


def failures(study: Study) -> Iterator[str]:
    for row in study.rows:
        seeds_by_error: dict[str, list[str]] = {}
        for seed, failure in row.sample.failures.items():
            seeds_by_error.setdefault(failure.error, []).append(str(seed))
        for error, seeds in seeds_by_error.items():
            yield f"{called(study, row)}, {'seeds' if len(seeds) > 1 else 'seed'} {listed(seeds)}: {error}"
