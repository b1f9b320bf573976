"""The part of `check`'s outcome that is about an upgrade of Karpenter, in plain sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from sim.analysis.phrases import called, counted, listed
from sim.model.plain import Json

_MOMENTS = {"now": "at the upgrade", "nextRoll": "after the next roll"}


class Entry(NamedTuple):
    """One item of a list, and the upstream commit that it is about, if any."""

    text: str
    commit: str = ""


def headline(upgrade: Json) -> str:
    altering, idle, unmodelled = (len(upgrade[key]) for key in ("causes", "withoutEffect", "notModelled"))
    return (
        f"{upgrade['from']} to {upgrade['to']}: {counted(altering + idle, 'upstream change')} simulated, of which "
        f"{altering} {'alters' if altering == 1 else 'alter'} the run, and {unmodelled} not modelled that could apply"
    )


def after_the_roll(upgrade: Json) -> list[str]:
    effect = upgrade["nextRoll"]
    return [listed(_differences(effect, with_noise=True)) or "no difference between the releases"] if effect else []


def sections(upgrade: Json) -> Iterator[tuple[str, list[Entry], bool]]:
    """Each list with its title, and whether a reviewer needs to see it at once."""
    causes = [(cause, list(_clear_effects(cause))) for cause in upgrade["causes"]]
    responsible = [_entry(cause, f" It {'; '.join(effects)}.") for cause, effects in causes if effects]
    yield "Upstream changes that are responsible", responsible, True
    taking = [Entry(f"{one['what']}{_where(one['object'])}") for one in upgrade["takesEffect"]]
    yield "Takes effect with the upgrade", taking, True
    slight = [_entry(cause) for cause, effects in causes if not effects]
    yield "Upstream changes that alter the run, but not cost or evictions beyond the noise", slight, False
    yield "Upstream changes that were simulated, and alter nothing", list(map(_entry, upgrade["withoutEffect"])), False
    yield "Upstream changes that are not modelled, and could apply", list(map(_entry, upgrade["notModelled"])), False


def _where(key: str) -> str:
    return "" if key == "scenario" else f" in {called(key)}"


def _entry(change: Json, more: str = "") -> Entry:
    name = f", {change['setting'].rpartition('.')[2]}" if "setting" in change else ""
    return Entry(
        f"{change['release']}{name}{' (undone)' if change.get('undone') else ''}: {change['effect']}.{more}",
        change["commit"],
    )


def _clear_effects(cause: Json) -> Iterator[str]:
    for name, when in _MOMENTS.items():
        if cause[name] and cause[name]["clear"]:
            yield f"{listed(_differences(cause[name], with_noise=False), 9)} {when}"


def _differences(effect: Json, *, with_noise: bool) -> Iterator[str]:
    if verdicts := effect["verdicts"]:
        yield f"turns {verdicts[0]} into {verdicts[1]}"
    yield from (f"{verb} {listed(effect[verb])}" for verb in ("brings", "ends") if effect[verb])
    cost, evictions = effect["cost"], effect["evictions"]
    noun = "eviction" if round(abs(evictions["extra"])) == 1 else "evictions"
    figures = (
        (cost["extraMonthly"], cost["noiseMonthly"], "$", "a month"),
        (evictions["extra"], evictions["noise"], "", noun),
    )
    for extra, noise, sign, unit in figures:
        is_clear = abs(extra) > (noise or 0)
        if is_clear or (with_noise and extra):
            margin = f" ± {sign}{noise:,.0f}" if noise else ""
            doubt = "" if is_clear else " (within the noise)"
            yield f"{'adds' if extra > 0 else 'saves'} {sign}{abs(extra):,.0f}{margin} {unit}{doubt}"
