"""The pieces that manifests of several kinds share."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sim.model.labels import DO_NOT_DISRUPT
from sim.model.selectors import Expression, NodeTerm, Selector
from sim.model.taints import Taints
from sim.model.units import HOUR, MINUTE, SECOND, format_amount

Manifest = dict[str, Any]

_EPOCH = datetime.fromtimestamp(0, UTC)


def given(**fields: Any) -> Manifest:
    """Without those that are None, False or empty, so `field=condition and value` is optional. A zero stays."""
    return {name: value for name, value in fields.items() if value is not False and value not in (None, "", [], {})}


def document(api_version: str, kind: str, name: str, metadata: Manifest | None = None, **parts: Any) -> Manifest:
    """`name` is namespace/name if the kind has namespaces."""
    namespace, _, own = name.rpartition("/")
    named = given(name=own, namespace=namespace) | (metadata or {})
    return {"apiVersion": api_version, "kind": kind, "metadata": named, **given(**parts)}


def owned_by(api_version: str, kind: str, name: str) -> list[Manifest]:
    return [{"apiVersion": api_version, "kind": kind, "name": name.rpartition("/")[2], "controller": True}]


def protection(do_not_disrupt: bool) -> dict[str, str]:
    return {DO_NOT_DISRUPT: "true"} if do_not_disrupt else {}


def duration(length_ms: int) -> str:
    """Exact, and as Go writes it: Kubernetes knows no days."""
    left, parts = length_ms, []
    for unit, length in (("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)):
        count, left = divmod(left, length)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def duration_or_never(length_ms: int | None) -> str:
    return "Never" if length_ms is None else duration(length_ms)


class Calendar(NamedTuple):
    """The date at which a run starts, with which its times are written as timestamps."""

    start_ms: int = 0

    def time(self, at_ms: int | None) -> str | None:
        if at_ms is None:
            return None
        moment = _EPOCH + timedelta(milliseconds=self.start_ms + at_ms)
        return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")

    def condition(self, kind: str, holds: bool = True, since_ms: int | None = None, reason: str = "") -> Manifest:
        return given(type=kind, status=str(holds), lastTransitionTime=self.time(since_ms), reason=reason)


def quantities(amounts: Mapping[str, int]) -> dict[str, str]:
    return {name: format_amount(name, amounts[name]) for name in sorted(amounts)}


def expressions(rules: Iterable[Expression]) -> list[Manifest]:
    return [given(key=e.key, operator=e.operator, values=list(e.values), minValues=e.min_values) for e in rules]


def node_term(term: NodeTerm) -> Manifest:
    return given(matchExpressions=expressions(term.expressions), matchFields=expressions(term.fields))


def selector(name: str, chosen: Selector | None) -> Manifest:
    """To merge into its parent. Unlike other empty fields, an empty selector means something: it matches all."""
    if chosen is None:
        return {}
    return {name: given(matchLabels=dict(chosen.labels), matchExpressions=expressions(chosen.expressions))}


def taints(held: Taints) -> list[Manifest]:
    return [given(key=taint.key, value=taint.value, effect=taint.effect) for taint in held]
