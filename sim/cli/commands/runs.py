"""karpsim runs"""

from typing import TYPE_CHECKING

import sim
from sim.analysis.phrases import dollars, duration
from sim.cli import options, output
from sim.model.plain import Json

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun

_HEADER = ("RUN", "NAME", "SEED", "VERDICT", "SIMULATED", "EVENTS", "FINDINGS", "COST/HOUR", "STARTED")
_SUMMARY_KEYS = ("run", "name", "seed", "status", "verdict", "digest", "simulatedSeconds", "events")


def command(db: options.Db = options.DEFAULT_DB, json: options.Json = False) -> None:
    """List the stored runs."""
    runs = list(sim.open(db))
    if json:
        output.say_json({"runs": list(map(_entry, runs))})
    else:
        output.say(output.table(_HEADER, map(_row, runs)) if runs else [f"{db} has no runs yet."])
        output.say(output.incomplete(f"run {run.id}: {sign}" for run in runs for sign in _incomplete(run)))


def _incomplete(run: "StoredRun") -> list[str]:
    return list(run.stored_summary.get("incomplete", ()))


def _entry(run: "StoredRun") -> Json:
    made = {"startedAt": run.info.started_at, "version": run.info.version, "command": run.info.command}
    return {key: run.stored_summary[key] for key in _SUMMARY_KEYS} | made | {"incomplete": _incomplete(run)}


def _row(run: "StoredRun") -> tuple[object, ...]:
    summary = run.stored_summary
    extent = duration(summary["simulatedSeconds"]), f"{summary['events']:,}"
    outcome = (len(summary["findings"]), dollars(summary["cost"]["hourly"])) if run.verdict else (None, None)
    return run.id, run.name, run.info.seed, run.verdict or run.status, *extent, *outcome, run.info.started_at
