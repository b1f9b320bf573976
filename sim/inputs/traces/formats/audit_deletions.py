"""The requests in an audit log that delete objects without showing them."""

import re
from urllib.parse import parse_qs

from sim.inputs.fields import Field
from sim.inputs.traces.facts import Deletion
from sim.model.selectors import Expression, Selector

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(]*\))")
_REQUIREMENT = re.compile(
    r"(?P<absent>!)?\s*(?P<key>[\w./-]+)\s*(?:(?P<operator>==?|!=|\s(?:not)?in\b)\s*\(?(?P<values>[\w.,\s-]*)\)?)?"
)
_BY_NAME = re.compile(r"metadata\.name==?([\w.-]+)")
_FINISHED_PODS = re.compile(r"status\.phase==?(Succeeded|Failed)")


def query_of(event: Field) -> dict[str, str]:
    """The parameters of the request, without the empty ones."""
    return {name: values[0] for name, values in parse_qs(event["requestURI"].text().partition("?")[2]).items()}


def collection_deletions(event: Field, kind: str, at_ms: int) -> list[Deletion] | None:
    """What a `deletecollection` removes. None if its selectors cannot be followed."""
    query, namespace = query_of(event), event["objectRef"]["namespace"].text()
    fields = query.get("fieldSelector", "")
    selector = _parse_selector(query.get("labelSelector", ""))
    if _FINISHED_PODS.fullmatch(fields):
        return []
    named = _BY_NAME.fullmatch(fields)
    if selector is None or kind == "Node" or (fields and not named):
        return None
    return [Deletion(at_ms, namespace, kind, named[1] if named else "", selector)]


def _parse_selector(text: str) -> Selector | None:
    """Reads a label selector in kubectl's syntax, such as `app=web,tier in (a,b),!canary`."""
    expressions = []
    for part in _COMMA_OUTSIDE_BRACKETS.split(text) if text else ():
        match = _REQUIREMENT.fullmatch(part.strip())
        if not match:
            return None
        if match["operator"]:
            values = tuple(value.strip() for value in match["values"].split(","))
            is_negated = match["operator"].strip() in ("!=", "notin")
            expressions.append(Expression(match["key"], "NotIn" if is_negated else "In", values))
        else:
            expressions.append(Expression(match["key"], "DoesNotExist" if match["absent"] else "Exists"))
    return Selector(expressions=tuple(expressions))
