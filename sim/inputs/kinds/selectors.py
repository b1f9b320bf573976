"""Selectors, requirements, taints and tolerations, wherever they appear."""

from typing import get_args

from sim.inputs.documents import AUTO_MODE, AWS
from sim.inputs.fields import Field
from sim.model.selectors import BOUNDS, Expression, NodeTerm, Operator, Selector, as_integer
from sim.model.taints import NO_EXECUTE, NO_SCHEDULE, PREFER_NO_SCHEDULE, Taint, Taints, Toleration, Tolerations
from sim.model.units import SECOND
from sim.model.values import Labels

EFFECTS = (NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE)
MOST_SECONDS = 2**52

_OPERATORS: tuple[Operator, ...] = get_args(Operator)
_AUTO_MODE_KEYS = (f"{AUTO_MODE}/instance-", f"{AUTO_MODE}/capacity-reservation-")


def node_key(key: str) -> str:
    """EKS Auto Mode has the AWS provider's labels under another prefix."""
    return AWS + key.removeprefix(AUTO_MODE) if key.startswith(_AUTO_MODE_KEYS) else key


def read_node_labels(field: Field) -> Labels:
    return Labels({node_key(key): value for key, value in field.labels().items()})


def read_node_selector(field: Field) -> Labels:
    return Labels({node_key(field.holding(key).filled()): value.filled() for key, value in field.entries()})


def read_requirement(field: Field) -> Expression:
    operator, values = field["operator"].choice(_OPERATORS), field["values"].texts()
    if operator in BOUNDS and (len(values) != 1 or as_integer(values[0]) is None):
        field["values"].warn(f"{operator} takes one whole number")
    min_values = field["minValues"].integer() or None
    return Expression(node_key(field["key"].required().filled()), operator, values, min_values)


def read_requirements(field: Field) -> tuple[Expression, ...]:
    return tuple(map(read_requirement, field))


def read_node_term(field: Field, weight: int = 0) -> NodeTerm:
    return NodeTerm(read_requirements(field["matchExpressions"]), read_requirements(field["matchFields"]), weight)


def read_selector(field: Field) -> Selector | None:
    """Reads a label selector. A placeholder is allowed, as it matches the same placeholder in a label."""
    if not field.given:
        return None
    expressions = [
        Expression(
            expression["key"].required().text(),
            expression["operator"].choice(_OPERATORS),
            tuple(sorted({value.text() for value in expression["values"]})),
        )
        for expression in field["matchExpressions"]
    ]
    return Selector(field["matchLabels"].labels()).narrowed(*expressions)


def read_taints(field: Field) -> Taints:
    return tuple(Taint(t["key"].required().filled(), t["effect"].choice(EFFECTS), t["value"].filled()) for t in field)


def read_tolerations(field: Field) -> Tolerations:
    return tuple(map(_toleration, field))


def _toleration(field: Field) -> Toleration:
    seconds = field["tolerationSeconds"]
    return Toleration(
        key=field["key"].filled(),
        operator=field["operator"].choice(("Equal", "Exists", "Gt", "Lt"), "Equal"),
        value=field["value"].filled(),
        effect=field["effect"].choice(EFFECTS) if field["effect"] else "",
        for_ms=max(0, seconds.integer(0, -MOST_SECONDS, MOST_SECONDS)) * SECOND if seconds.given else None,
    )
