"""What an upgrade of Karpenter changes, now and at the next roll, and which upstream commits are responsible."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from sim.experiments.check.figures import bill_change, billed_rates, evictions_of, final_rates
from sim.experiments.check.pair import CheckScenarios
from sim.experiments.check.unmodelled_changes import unmodelled_between
from sim.experiments.paired import FIRST_SEEDS, PairedRuns, SeededRuns, run_up_to
from sim.experiments.sweep.workers import Workers
from sim.experiments.trials import depends_on_luck
from sim.inputs.settings import paths_of
from sim.model.plain import Json
from sim.model.pools import NodePool
from sim.model.releases import Change, changes_between
from sim.model.scenario import Scenario
from sim.model.timeline import AnyObject, Apply, Upgrade

_ALTER_MOST_RUNS = (
    *("drain_waits_for_tiers", "terminating_nodes_free_budget", "pools_take_turns", "emptiness_before_drift"),
    *("max_instance_types", "has_minimum_drain", "orders_by_saving", "destinations_must_settle"),
)
"""These are undone one at a time from the start. The others are first undone together, as most change nothing."""
_OUTCOME = ("simulatedSeconds", "convergedAtSeconds", "cost", "nodes", "pods", "disruptions", "workloads", "findings")


def upgrade_of(
    pair: CheckScenarios, moments: Mapping[str, PairedRuns], workers: Workers, most_seeds: int
) -> Json | None:
    """`moments` has the runs of the upgrade itself under "now", and those with a roll after it under "nextRoll"."""
    if not pair.is_upgrade:
        return None
    old, new = pair.base.karpenter, pair.configured.karpenter
    seeds, changes = min(FIRST_SEEDS, most_seeds), changes_between(old, new)
    run_up_to(dict.fromkeys(moments.values(), seeds), workers)
    undone = _Attribution(pair, moments, workers).of(changes, seeds)
    causes = [_described(change, pair) | _effects(runs, pair.at_ms) for change, runs in undone.items()]
    return {
        "from": old.version,
        "to": new.version,
        **_effects(moments, pair.at_ms),
        "causes": sorted(causes, key=_weight, reverse=True),
        "withoutEffect": [_described(change, pair) for change in changes if change not in undone],
        "takesEffect": [
            {"object": one.object, "what": one.what}
            for one in pair.base.unsupported
            if all((one.object, one.what) != (other.object, other.what) for other in pair.configured.unsupported)
        ],
        "notModelled": list(unmodelled_between(old.version, new.version, pair.configured)),
    }


class _Attribution:
    """Runs the upgraded side again with some of the upstream changes undone."""

    def __init__(self, pair: CheckScenarios, moments: Mapping[str, PairedRuns], workers: Workers) -> None:
        self._pair = pair
        self._moments = moments
        self._workers = workers

    def of(self, changes: list[Change], seeds: int) -> dict[Change, dict[str, PairedRuns]]:
        """For each change that alters the run: at each moment, the runs without it beside those with it."""
        longest = list(self._moments)[-1]
        found = {
            change: {name: runs if name == longest else self._without([change], name) for name in self._moments}
            for change, runs in self._altering(changes, longest)
        }
        run_up_to({runs: seeds for moments in found.values() for runs in moments.values()}, self._workers)
        return found

    def _altering(self, changes: list[Change], moment: str) -> Iterator[tuple[Change, PairedRuns]]:
        """A group that leaves the run as it is, event for event, is cleared. Any other is halved."""
        common = [[change] for change in changes if change.setting in _ALTER_MOST_RUNS]
        groups = [*common, [change for change in changes if change.setting not in _ALTER_MOST_RUNS]]
        while trials := [(group, self._without(group, moment)) for group in groups if group]:
            run_up_to({runs: 1 for _, runs in trials}, self._workers)
            groups = []
            for group, runs in trials:
                if _same_run(*runs.pairs[0]):
                    continue
                if len(group) == 1:
                    yield group[0], runs
                else:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]

    def _without(self, changes: Sequence[Change], moment: str) -> PairedRuns:
        pair, upgraded = self._pair, self._moments[moment].after
        scenario, settings = upgraded.scenario, pair.configured.karpenter
        for change in changes:
            settings = change.copied(pair.base.karpenter, settings)
            if change.setting == "defaults_disruption_block":
                scenario = _with_disruption_of(pair.base, scenario)
        if not pair.at_ms:
            return PairedRuns(SeededRuns(replace(scenario, karpenter=settings)), upgraded)
        upgrade = scenario.karpenter.upgrade_to(settings, pair.at_ms)
        actions = (
            upgrade if isinstance(one, Upgrade) and one.at_ms == pair.at_ms else one for one in scenario.timeline
        )
        return PairedRuns(SeededRuns(replace(scenario, timeline=tuple(actions))), upgraded)


def _same_run(one: Json, other: Json) -> bool:
    """The digests differ in any case if the upgrade is an event, since that holds the settings."""
    return one["digest"] == other["digest"] or all(one[key] == other[key] for key in _OUTCOME)


def _with_disruption_of(base: Scenario, scenario: Scenario) -> Scenario:
    """The CRD's default is applied as a NodePool is read, so undoing it means editing the pools."""
    bare = {o.key for o in base.initial.objects if isinstance(o, NodePool) and not o.budgets}

    def undone(found: AnyObject) -> AnyObject:
        return replace(found, consolidate_after_ms=None, budgets=()) if found.key in bare else found

    def in_action(action: Apply) -> Apply:
        return replace(action, objects=tuple(map(undone, action.objects)))

    timeline = tuple(in_action(one) if isinstance(one, Apply) else one for one in scenario.timeline)
    return replace(scenario, initial=in_action(scenario.initial), timeline=timeline)


def _described(change: Change, pair: CheckScenarios) -> Json:
    paths = {name: path for part in ("karpenter", "behavior") for path, name in paths_of(part).items()}
    return {
        "setting": paths[change.setting],
        "release": change.label,
        "commit": change.url,
        "effect": change.effect,
        "undone": (change.value_in(pair.configured.karpenter) == change.before) != bool(change.only),
    }


def _effects(moments: Mapping[str, PairedRuns], at_ms: int) -> Json:
    now, rolled = moments["now"], moments.get("nextRoll")
    return {"nextRoll": rolled and _effect(rolled, final_rates(rolled)), "now": _effect(now, billed_rates(now, at_ms))}


def _effect(runs: PairedRuns, rates: Sequence[tuple[float, float]]) -> Json:
    """A verdict or a finding counts only if it differs in the same way under every seed."""
    before, after = runs.pairs[0]
    cost, evictions = bill_change(rates), evictions_of(runs)
    verdicts = {(one["verdict"], other["verdict"]) for one, other in runs.pairs}
    changes_verdict = len(verdicts) == 1 and before["verdict"] != after["verdict"]
    brings = [one for one in after["findings"] if not depends_on_luck(one) and max(runs.falls(one)) < 0]
    ends = [one for one in before["findings"] if not depends_on_luck(one) and min(runs.falls(one)) > 0]
    figures = ((cost["extraMonthly"], cost["noiseMonthly"]), (evictions["extra"], evictions["noise"]))
    is_beyond_noise = any(abs(extra) > (noise or 0) for extra, noise in figures)
    return {
        "cost": cost,
        "evictions": evictions,
        "verdicts": [before["verdict"], after["verdict"]] if changes_verdict else None,
        "brings": sorted({one["code"] for one in brings}),
        "ends": sorted({one["code"] for one in ends}),
        "clear": bool(changes_verdict or brings or ends or is_beyond_noise),
    }


def _weight(cause: Json) -> tuple[bool, bool, float]:
    effects = [cause[name] for name in ("now", "nextRoll") if cause[name]]
    return (
        any(one["verdicts"] or one["brings"] or one["ends"] for one in effects),
        any(one["clear"] for one in effects),
        max(abs(one["cost"]["extraMonthly"]) for one in effects),
    )
