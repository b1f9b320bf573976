"""New pods copy a live sibling, because a template lacks the sidecars and requests that webhooks give its pods.

Each field is a three-way merge of `now` (the template), `before` (the template that made the sibling) and `live`.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import replace

from sim.inputs.kinds.revisions import PER_POD_LABELS
from sim.model.pods import PodAffinityTerm, PodShape, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.quotas import AdmissionFacts
from sim.model.selectors import Selector
from sim.model.values import Labels, Resources

T = TypeVar("T")
Constraint = TypeVar("Constraint", TopologySpreadConstraint, PodAffinityTerm)

_SINGLE = ("priority", "preempts", "critical", "grace_ms", "ready_delay_ms", "claims_devices")
_LISTS = ("preferred_nodes", "tolerations", "ports")


def with_injected(template: PodShape, before: PodShape, siblings: Sequence[PodShape]) -> PodShape:
    """The template, plus whatever its siblings (oldest first) have that the template `before` them did not give."""
    live = siblings[-1]
    # What only some of them have was put there by hand or by an election, and a new pod will not get it.
    shared = {k: v for k, v in live.labels.items() if all(sibling.labels.get(k) == v for sibling in siblings)}
    injected = {key: value for key, value in shared.items() if key not in PER_POD_LABELS}
    versions = template, before, live
    changes: dict[str, Any] = {name: _either(*map(attrgetter(name), versions)) for name in _SINGLE}
    changes |= {name: _joined(*map(attrgetter(name), versions)) for name in _LISTS}
    scored = _pair(template.scored, before.scored, live.scored)
    incoming = _pair(*(shape.scored_incoming or shape.scored for shape in versions))
    return replace(
        template,
        labels=_labels(template.labels, before.labels, injected),
        requests=_requests(template.requests, before.requests, live.requests),
        scored=scored,
        scored_incoming=None if incoming == scored else incoming,
        node_rule=_node_rule(template, before.node_rule, live.node_rule),
        spreads=_joined(*(tuple(map(_unfolded, shape.spreads)) for shape in versions)),
        pod_terms=_joined(*(tuple(map(_unfolded, shape.pod_terms)) for shape in versions)),
        protected_ms=template.protected_ms or (0 if before.protected_ms else min(s.protected_ms for s in siblings)),
        admission=_admission(template.admission, before.admission, live.admission),
        **changes,
    ).labelled({})


def _admission(
    now: AdmissionFacts | None, before: AdmissionFacts | None, live: AdmissionFacts | None
) -> AdmissionFacts | None:
    """A sibling names the default PriorityClass even if the input lacks that class."""
    if now and before and live and not (now.priority_class or before.priority_class):
        return replace(now, priority_class=live.priority_class)
    return now


def _either(now: T, before: T, live: T) -> T:
    return live if now == before else now


def _joined(now: tuple[T, ...], before: tuple[T, ...], live: tuple[T, ...]) -> tuple[T, ...]:
    return live if now == before else (*now, *(item for item in live if item not in before and item not in now))


def _labels(now: Labels, before: Labels, live: Mapping[str, str]) -> Labels:
    return Labels({**{key: value for key, value in live.items() if key not in before}, **now})


def _amount(now: int, before: int, live: int) -> int:
    """If the injected difference would leave nothing, it was an adjustment of the old figure, not an addition."""
    return now + live - before if now == before or now + live - before > 0 else now


def _pair(now: tuple[int, int], before: tuple[int, int], live: tuple[int, int]) -> tuple[int, int]:
    return _amount(now[0], before[0], live[0]), _amount(now[1], before[1], live[1])


def _requests(now: Resources, before: Resources, live: Resources) -> Resources:
    amounts = {name: _amount(now.get(name, 0), before.get(name, 0), live.get(name, 0)) for name in now | live}
    return Resources({name: amount for name, amount in amounts.items() if amount})


def _node_rule(template: PodShape, before: RequiredNodeAffinity, live: RequiredNodeAffinity) -> RequiredNodeAffinity:
    now = template.node_rule
    # A DaemonSet's controller overwrites its pods' required affinity with their node's name.
    terms = now.terms if template.is_daemon else _either(now.terms, before.terms, live.terms)
    labels = live.labels if now.labels == before.labels else _labels(now.labels, before.labels, live.labels)
    return RequiredNodeAffinity(labels, terms)


def _unfolded(constraint: Constraint) -> Constraint:
    """Without what `matchLabelKeys` took from one pod's labels."""
    keys = (*constraint.match_label_keys, *getattr(constraint, "mismatch_label_keys", ()))
    if constraint.selector is None or not keys:
        return constraint
    kept = tuple(expression for expression in constraint.selector.expressions if expression.key not in keys)
    return replace(constraint, selector=Selector(constraint.selector.labels, kept))
