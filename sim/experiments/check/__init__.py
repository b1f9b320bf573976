"""The gate for a pull request: the same cluster without and with a change, under the same random seeds.

`pair` builds the two scenarios, with `pruning` and `edits`, and `rehearsals` adds a roll, a lost node and a replay.
`judgement` weighs their findings by the rules in `blame`, and asks for seeds until it can tell cause from luck.
`roll` and `figures` measure what the change does, and `upgrade` traces a new release's effects to upstream commits.
"""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from msgspec.structs import replace

from sim import runner
from sim.analysis.history import StoredRun
from sim.analysis.lint import lint
from sim.analysis.summary import seconds
from sim.experiments.check.accepted import accepted_in, unaccepted, unmatched_in
from sim.experiments.check.figures import CostLimit, bill_change, cost_of, evictions_of, final_rates, shortfalls_of
from sim.experiments.check.judgement import CHANGE, LINT, Evidence, Judgement, Policy
from sim.experiments.check.pair import CheckScenarios, minute_after, pair_of
from sim.experiments.check.rehearsals import DRIFT, REPLAY, pools_by_owner, rehearsals_of, replay_of, touched_pools
from sim.experiments.check.roll import roll_of
from sim.experiments.check.upgrade import upgrade_of
from sim.experiments.paired import FIRST_SEEDS, PairedRuns, SeededRuns, run_up_to
from sim.experiments.sweep.workers import Processes, Workers, in_this_process
from sim.model.plain import Json
from sim.model.scenario import Scenario

__all__ = ["CheckScenarios", "CostLimit", "Policy", "check", "pair_of"]

_WORTH_PROCESSES_SECONDS = 1.5
"""If the first two runs take less than this, starting processes would cost more than it saves."""


def check(
    pair: CheckScenarios,
    policy: Policy | None = None,
    db: str | os.PathLike[str] | None = None,
    *,
    jobs: int = 1,
    command: str | None = None,
) -> Json:
    """The first run of each side is stored in `db`, and so is any other run that fails the gate first."""
    policy, began = policy or Policy(), time.process_time()
    run = partial(runner.run, db=db, command=command)
    base, changed = run(pair.base), run(pair.changed)
    is_slow = time.process_time() - began > _WORTH_PROCESSES_SECONDS

    cluster = changed.state_at()
    pools = touched_pools(pair, cluster)
    change = PairedRuns(SeededRuns(pair.base, [base.summary]), SeededRuns(pair.changed, [changed.summary]))
    rehearsals = rehearsals_of(pair, pools, max(map(minute_after, change.pairs[0])))
    before, after = (lint(scenario)["findings"] for scenario in (pair.base, pair.configured))
    linted = unaccepted(before, pair.changed.accept), unaccepted(after, pair.changed.accept)
    evidence = Evidence(pair, *linted, pools_by_owner(cluster), {CHANGE: change, **rehearsals, **replay_of(pair)})
    moments = {"now": change} | ({"nextRoll": rehearsals[DRIFT]} if rehearsals else {})
    with Processes(jobs) if jobs > 1 and is_slow else nullcontext(in_this_process) as workers:
        judgement = _judged(evidence, policy, workers)
        upgrade = upgrade_of(pair, moments, workers, policy.most_seeds)

    failing = next((one for one in judgement.findings if one["fails"] and one["shownBy"] != LINT), None)
    if failing and failing["shownBy"] == CHANGE and failing["seed"] != pair.changed.seed:
        # The roll is told from the seed that fails, as the first one's would contradict the result.
        base, changed = (run(replace(scenario, seed=failing["seed"])) for scenario in (pair.base, pair.changed))
        cluster = changed.state_at()
    if failing and db is not None:
        failing["run"] = changed.id if failing["shownBy"] == CHANGE else _rehearsed_again(failing, evidence, run).id
    first_base, first_changed = change.pairs[0]
    return {
        "ok": not judgement.failures,
        "failures": judgement.failures,
        "verdict": first_changed["verdict"],
        **_described(pair),
        "drift": roll_of(base, changed, cluster, pair.at_ms),
        **_measured(evidence, pools),
        "upgrade": upgrade,
        "findings": judgement.findings,
        "resolved": judgement.resolved,
        "accepted": accepted_in(evidence, after),
        "unmatchedAccept": unmatched_in(evidence, after),
        "base": first_base,
        "change": first_changed,
    }


def _judged(evidence: Evidence, policy: Policy, workers: Workers) -> Judgement:
    wanted = {evidence.runs[CHANGE]: min(FIRST_SEEDS, policy.most_seeds)}
    while True:
        run_up_to(wanted, workers)
        judgement = Judgement(evidence, policy)
        if not (wanted := judgement.wanted):
            return judgement


def _rehearsed_again(finding: Json, evidence: Evidence, run: Callable[[Scenario], StoredRun]) -> StoredRun:
    """A stored run that shows the finding, so that `explain` can be asked about it."""
    return run(replace(evidence.runs[finding["shownBy"]].after.scenario, seed=finding["seed"]))


def _described(pair: CheckScenarios) -> Json:
    return {
        "changeAtSeconds": seconds(pair.at_ms),
        "applied": pair.applied,
        "deleted": pair.deleted,
        "kept": pair.kept,
        "edits": [edit._asdict() for edit in pair.edits],
    }


def _measured(evidence: Evidence, pools: list[str]) -> Json:
    change, drift = evidence.runs[CHANGE], evidence.runs.get(DRIFT)
    after_roll = bill_change(final_rates(drift)) if drift and len(drift.pairs) >= FIRST_SEEDS else None
    return {
        "seeds": len(change.pairs),
        "cost": cost_of(change, evidence.pair.at_ms) | {"afterNextRoll": after_roll},
        "evictions": evictions_of(change),
        "shortfalls": shortfalls_of(evidence.runs.get(REPLAY, change)),
        "rehearsals": [
            {
                "name": name,
                "nodePools": [] if name == REPLAY else pools,
                "seeds": len(runs.pairs),
                "verdicts": _verdicts(runs),
            }
            for name, runs in evidence.runs.items()
            if name != CHANGE and runs.pairs
        ],
    }


def _verdicts(runs: PairedRuns) -> Json:
    before, after = runs.pairs[0]
    return {"base": before["verdict"], "change": after["verdict"]}
