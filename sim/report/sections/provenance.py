"""What the runs took for granted, and how to repeat them."""

from collections.abc import Iterator

from sim.analysis.compare import setting_texts
from sim.analysis.history import StoredRun
from sim.analysis.phrases import calendar
from sim.report.page import Block, Code, bullets
from sim.report.runs import DrawnRuns

_NAMED_SETTINGS = ("karpenter.version", "karpenter.topologyDomains", "kubeScheduler.scoring", "cloud.zones", "timing.")


def blocks(runs: DrawnRuns) -> Iterator[Block]:
    yield from bullets("Assumed", runs.gathered(lambda run: remarks(run, "assumptions")), most=40)
    yield from bullets("Settings", sorted(runs.gathered(_settings), key=lambda item: item.rpartition(": ")[2]), most=40)
    yield from bullets("Not modelled", runs.gathered(lambda run: remarks(run, "unmodelled")), most=40)
    yield from bullets("Scheduled after the run ended", runs.gathered(lambda run: run.summary.get("timers", ())))
    yield Code("\n\n".join(map(_recipe, runs.stored.values())), "To repeat")


def remarks(run: StoredRun, field: str) -> list[str]:
    """One of a summary's lists, such as `warnings`. An unfinished run has only what its inputs say."""
    return list(run.summary.get(field, getattr(run.scenario, field)))


def _settings(run: StoredRun) -> list[str]:
    settings = {path: value for path, value in setting_texts(run.scenario).items() if path.startswith(_NAMED_SETTINGS)}
    steps = [f"{path.removeprefix('timing.')} {value}" for path, value in settings.items() if "timing." in path]
    named = [f"{path} is {value}" for path, value in settings.items() if "timing." not in path]
    return [*named, f"timing is {', '.join(steps)}", f"time 0 is {calendar(run.scenario.start_ms)}"]


def _recipe(run: StoredRun) -> str:
    info = run.info
    lines = [f"# karpsim {info.version}, seed {info.seed}" + (f", digest {info.digest[:16]}" if info.digest else "")]
    lines.append(info.command or "# made through the Python API, so there is no command")
    if run.id is not None and info.digest:
        lines.append(f"karpsim verify {run.id} --rerun # or from the database alone")
    return "\n".join(lines)
