"""Groups the blocked pods and nodes by root cause, and makes one finding of each group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from sim.analysis.findings.blocker import Blocker, Effect
from sim.analysis.findings.causes.domains import DOMAIN_CODES
from sim.analysis.findings.causes.startup import STARTUP_CODES
from sim.analysis.findings.finding import MOST_EXAMPLES, Cause, Finding, Impact
from sim.analysis.phrases import a_month, an_hour, called, counted, listed
from sim.model.plain import Json
from sim.model.units import DOLLAR
from sim.state.records import LivePod, StateNode

_CODES: dict[Effect, tuple[str, Impact]] = {
    "pending": ("unschedulable-pod", Impact.PENDING),
    "drain": ("blocked-drain", Impact.UNDRAINED),
    "drift": ("blocked-drift", Impact.UNREPLACED),
    "daemon": ("daemonset-no-room", Impact.NO_DAEMON),
    "saving": ("missed-saving", Impact.MONEY),
}
"""The worst effect first."""
_LEAST_SHARE = 0.01
"""The share of the cluster's hourly cost below which one cause's missed saving is not reported."""


def findings_of(blockers: Iterable[Blocker], hourly_price: int) -> Iterator[Finding]:
    groups: defaultdict[tuple[str, Cause], list[Blocker]] = defaultdict(list)
    for blocker in blockers:
        cause = blocker.cause
        if cause.lasting:
            code = cause.kind if cause.kind in (*DOMAIN_CODES, *STARTUP_CODES) else _CODES[blocker.effect][0]
            groups[code, cause].append(blocker)
    for (code, cause), group in groups.items():
        if code == "missed-saving" and cause.kind == "schedulers-disagree" and ("unschedulable-pod", cause) in groups:
            continue  # the node is kept for the pending pod, and the cure is to bind that pod, not to remove the node
        if code != "missed-saving" or sum(blocker.price for blocker in group) >= _LEAST_SHARE * hourly_price:
            yield _finding(code, group, hourly_price)


def _finding(code: str, group: list[Blocker], hourly_price: int) -> Finding:
    by_effect = {effect: some for effect in _CODES if (some := [one for one in group if one.effect == effect])}
    worst = next(iter(by_effect))
    cause, impact = by_effect[worst][0].cause, _CODES[worst][1]
    subjects = [subject for subject, _ in Counter(blocker.subject for blocker in group).most_common()]
    effects = [_effect(effect, some, hourly_price) for effect, some in by_effect.items()]
    if code in DOMAIN_CODES:
        message = f"{cause.text}. As a result, {listed(effects)}."
        impact = min(impact, Impact.LATENT)
    elif worst == "saving":
        message = f"{effects[0]}. Karpenter does not do this, because {cause.text}."
    else:
        message = f"{effects[0]}: {cause.text}." + (f" {group[0].drift}." if group[0].drift else "")
    evidence: Json = {effect: list(map(name_of, some[:MOST_EXAMPLES])) for effect, some in by_effect.items()}
    if pools := sorted({one.target.pool for one in group if isinstance(one.target, StateNode)}):
        evidence["nodePools"] = cause.facts.get("nodePools", pools)
    price = sum(blocker.price for blocker in group)
    size = price / DOLLAR if code == "missed-saving" else len(group)
    return Finding(code, subjects[0], impact, cause, message, size, price, tuple(subjects), evidence)


def _effect(effect: Effect, some: list[Blocker], hourly_price: int) -> str:
    count, price = len(some), sum(blocker.price for blocker in some)
    whose = listed(called(blocker.subject) for blocker in some)
    if effect == "pending":
        return f"{counted(count, 'pod')} of {whose} {'stays' if count == 1 else 'stay'} pending"
    if effect == "daemon":
        return f"{whose} cannot start on {counted(count, 'node')}"
    if effect == "drain":
        return f"{counted(count, 'draining node')} ({an_hour(price)}) cannot finish draining"
    if effect == "drift":
        return f"{counted(count, 'drifted node')} ({an_hour(price)}) {'is' if count == 1 else 'are'} never replaced"
    ways = some[0].cause.facts["arrangement"]
    return f"{a_month(price)} ({price / hourly_price:.0%} of the cost) could be saved: {ways}"


def name_of(blocker: Blocker) -> str:
    target = blocker.target
    return f"pod/{target.key}" if isinstance(target, LivePod) else f"node/{target.name}"
