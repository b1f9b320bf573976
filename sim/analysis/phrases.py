"""Small pieces of English for messages."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sim.model.labels import CAPACITY_TYPE, HOSTNAME, ZONE
from sim.model.units import DOLLAR, SECOND, format_duration, format_rounded_duration

HOURS_A_MONTH = 730
_MOST_DOMAINS = 6
_WIDEST_DOMAINS = 80

_KINDS = {
    "nodepool": "NodePool",
    "ec2nodeclass": "node class",
    "pdb": "PDB",
    "hpa": "HPA",
    "scaledobject": "ScaledObject",
    "resourcequota": "ResourceQuota",
    "limitrange": "LimitRange",
    "daemonset": "DaemonSet",
    "nodeoverlay": "NodeOverlay",
    "capacitybuffer": "CapacityBuffer",
    "node": "node",
    "pod": "pod",
}
_DOMAINS = {ZONE: "zone", HOSTNAME: "node", CAPACITY_TYPE: "capacity type"}


def counted(count: int, noun: str, singular: str = "", plural: str = "") -> str:
    """As in "1 pod stays" and "2 pods stay"; the verb is optional."""
    return (f"1 {noun} {singular}" if count == 1 else f"{count:,} {noun}s {plural}").rstrip()


def listed(names: Iterable[str], most: int = 3, joint: str = "and") -> str:
    """As in "a, b and c" or "a, b, c and 2 more", without repeats. One name too many is shown rather than counted."""
    shown = list(dict.fromkeys(names))
    if len(shown) > most + 1:
        shown = [*shown[:most], f"{len(shown) - most:,} more"]
    return f"{', '.join(shown[:-1])} {joint} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the capitals of names such as NodePool."""
    return text[:1].upper() + text[1:]


def uncapitalized(text: str) -> str:
    return text[:1].lower() + text[1:]


def called(key: str) -> str:
    """deployment/default/web is "web", and nodepool/general is "NodePool general"."""
    kind, _, name = key.partition("/")
    return f"{_KINDS.get(kind, '')} {name.removeprefix('default/') or kind}".lstrip()


def pools_called(names: Iterable[str]) -> str:
    distinct = sorted(set(names))
    return f"{'NodePools' if len(distinct) > 1 else 'NodePool'} {listed(distinct)}"


def domain_word(key: str) -> str:
    return _DOMAINS.get(key, key)


def tallied(counts: dict[str, int]) -> str:
    """Pod counts by domain, as in "a=2, b=0". If there are too many domains, only the fullest are listed."""
    domains = sorted(counts, key=lambda domain: -counts[domain]) if len(counts) > _MOST_DOMAINS else counts
    return listed((f"{domain}={counts[domain]}" for domain in domains), _MOST_DOMAINS).replace(" and ", ", ") or "none"


def domain_counts(counts: dict[str, int]) -> str:
    """Pod counts by domain, short enough for a table's cell. Many or long domains are summed up as a range."""
    if len(counts) <= _MOST_DOMAINS and sum(map(len, counts)) <= _WIDEST_DOMAINS:
        return tallied(counts)
    least, most = min(counts.values()), max(counts.values())
    pods = f"{least} to {most}" if most > least else str(least)
    return f"{pods} in each of {counted(len(counts), 'domain')}"


def duration(seconds: float) -> str:
    """A length of time, rounded for reading."""
    return format_rounded_duration(round(seconds * SECOND))


def instant(seconds: float) -> str:
    """A time in a run, to the second, so that it can be given to `--at`."""
    return format_duration(round(seconds * SECOND))


def dollars(amount: float) -> str:
    """To the cent, or to a tenth of one below a dollar, where most hourly prices lie."""
    places = 3 if 0 < round(amount, 3) < 1 else 2
    return f"${amount:,.{places}f}"


def an_hour(price: float) -> str:
    """An hourly price in dollars. `price` is in the model's units, with `DOLLAR` to the dollar."""
    return f"{dollars(price / DOLLAR)} an hour"


def a_month(price: float) -> str:
    """An hourly price as whole dollars a month. Cents would overstate what one hour can predict."""
    return f"${price / DOLLAR * HOURS_A_MONTH:,.0f} a month"


def calendar(epoch_ms: int) -> str:
    return datetime.fromtimestamp(epoch_ms // SECOND, UTC).strftime("%a %Y-%m-%d %H:%M UTC")
