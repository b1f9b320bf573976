"""A recommendation in plain sentences, the same for the terminal and the report."""

import math
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sim.analysis.phrases import counted, listed
from sim.experiments.sweep import wording
from sim.experiments.sweep.measures import (
    CONVERGED,
    DOWN,
    EVICTIONS,
    LAUNCHES,
    MONTHLY,
    OVERLOADED,
    SHORT,
    WAIT,
    Measure,
)
from sim.experiments.sweep.recommendation import Recommendation
from sim.experiments.sweep.statistics import Estimate
from sim.experiments.sweep.study import VariantRow

if TYPE_CHECKING:
    from sim.experiments.sweep.candidates import SearchResult

_KEEP = "Keep what you have."


def sentences(recommendation: Recommendation, found: "SearchResult | None" = None) -> list[str]:
    """The first is the decision. `found` is the search that led to it, if one did."""
    if not recommendation.study.ran:
        return []
    said = [_decision(recommendation, found)]
    if not recommendation.is_baseline:
        said += [_saving(recommendation), _side_effects(recommendation), _certainty(recommendation)]
    elif unmet := [one.text for one in recommendation.goal.unmet(recommendation.row)]:
        said.append(f"Nothing was shown to meet the requirements without harm. As it is, {listed(unmet)}.")
    if passed_over := recommendation.passed_over:
        said.append(_why_not(recommendation, passed_over))
    return [*said, *(_about_search(found) if found else ())]


def as_options(recommendation: Recommendation) -> str:
    return shlex.join(word for item in recommendation.settings.items() for word in ("--set", "=".join(item)))


def _decision(recommendation: Recommendation, found: "SearchResult | None") -> str:
    study, row = recommendation.study, recommendation.row
    if found:
        return _KEEP if recommendation.is_baseline else f"Set {found.leader.description}."
    name = wording.called(study, row)
    if not recommendation.is_baseline:
        return f"Use {name}."
    if not row.sample.variant.is_as_given:
        return f"No variant is shown to beat {name}. To compare with what you have, add your present values to --vary."
    if len(study.rows) == 1:
        return f"{_KEEP} Nothing else was tried: give --vary or --search."
    return f"{_KEEP} That is {name}."


def _saving(recommendation: Recommendation) -> str:
    study, row = recommendation.study, recommendation.row
    comparison = study.comparison(row, MONTHLY)
    before = study.baseline.estimates[MONTHLY].mean
    against = "today" if study.baseline.sample.variant.is_as_given else f"#{study.baseline.number}"
    if comparison is None or comparison.conclusion == "same":
        return f"It costs the same as {against}."
    change, amount = comparison.difference.mean, _whole_dollars(comparison.difference)
    share = f" ({abs(change) / before:.1%})" if before else ""
    doubt = "" if comparison.conclusion == "real" else ", which may be noise"
    effect = f"saves {amount} a month" if change < 0 else f"costs {amount} more a month"
    return f"It {effect}{share} against {against}{doubt}."


def _whole_dollars(estimate: Estimate) -> str:
    """Cents would overstate what a run can say of a month. The margin is rounded up."""
    margin = "" if estimate.high is None else f" ±${math.ceil(estimate.high - estimate.mean):,}"
    return f"${abs(estimate.mean):,.0f}{margin}"


def _side_effects(recommendation: Recommendation) -> str:
    minimized = [] if recommendation.goal.minimize is MONTHLY else [recommendation.goal.minimize]
    baseline, row = recommendation.study.baseline, recommendation.row
    under_load = [one for one in (SHORT, OVERLOADED) if one in baseline.estimates and one in row.estimates]
    measures = dict.fromkeys([*minimized, EVICTIONS, LAUNCHES, WAIT, DOWN, *under_load])
    return f"In a run: {'; '.join(_before_and_after(measure, baseline, row) for measure in measures)}."


def _before_and_after(measure: Measure, baseline: VariantRow, row: VariantRow) -> str:
    before, after = (measure.show(one.estimates[measure].mean) for one in (baseline, row))
    return f"{measure.title} unchanged at {after}" if before == after else f"{measure.title} from {before} to {after}"


def _certainty(recommendation: Recommendation) -> str:
    study, reason = recommendation.study, recommendation.reason
    seeds = counted(len(study.seeds), "seed")
    basis = f"Confirmed on {seeds} that the search never saw" if recommendation.on_unseen_seeds else f"Over {seeds}"
    measure = {"converges": CONVERGED, "evicts-less": EVICTIONS}.get(reason, recommendation.goal.minimize)
    comparison = study.comparison(recommendation.row, measure)
    if reason == "meets-requirements" or comparison is None:
        return f"{basis}: it meets the requirements in every run, and the baseline does not."
    direction = "rise" if comparison.difference.mean > 0 else "fall"
    change = "saving" if measure is MONTHLY else f"{direction} in {measure.title}"
    return f"{basis}: the {change} is real ({wording.p_value(comparison)})."


def _why_not(recommendation: Recommendation, row: VariantRow) -> str:
    study, goal = recommendation.study, recommendation.goal
    if objections := goal.objections(study.baseline, row):
        flaw = listed((one.text for one in objections), 2)
    elif len(study.seeds) < study.seeds_needed:
        flaw = f"it takes --seeds {study.seeds_needed} to tell that from noise"
    elif row.estimates[CONVERGED].mean < recommendation.row.estimates[CONVERGED].mean:
        flaw = "it converges less often"
    else:
        flaw = "that may be noise"
    change = goal.change(recommendation.row, row) or 0
    converges_more = row.estimates[CONVERGED].mean > recommendation.row.estimates[CONVERGED].mean
    gain = f"{-change:.1%}" if recommendation.is_baseline else f"a further {-change:.1%}"
    merit = "converges more often" if converges_more else f"lowers {goal.minimize.title} by {gain}"
    return f"{wording.called(study, row)} {merit}, but {flaw}."


def _about_search(found: "SearchResult") -> Iterator[str]:
    recommendation = found.recommendation
    tried = counted(len(found.candidates) - 1, "candidate")
    if not found.knobs:
        yield "The input has no NodePool with a setting worth trying. Name settings with --vary."
        return
    if recommendation.is_baseline and recommendation.on_unseen_seeds:
        yield f"The best candidate did not hold up on unseen seeds. It was {found.leader.description}."
    elif recommendation.is_baseline and not found.ruled_out:
        yield f"No candidate was shown to lower {recommendation.goal.minimize.title} by 1% or more."
    if best := found.ruled_out:
        steps = dict.fromkeys(one.to_accept for one in best.objections)
        yield (
            f"Setting {best.description} seemed to lower {recommendation.goal.minimize.title} by "
            f"{-best.change:.1%}, but {listed((one.text for one in best.objections), 2)}."
        ) + (f" To accept that, {listed(steps)}." if all(steps) else "")
    yield f"The search tried {tried} for {counted(len(found.knobs), 'setting')} in {counted(found.runs, 'run')}."
