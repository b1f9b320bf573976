"""The JSON Schema of Scenario. Its fields are those of the readers' own tables, so the two always agree."""

from collections.abc import Callable, Iterable
from typing import Any, get_args

from sim.inputs import settings, timeline
from sim.inputs.fields import Field
from sim.inputs.kinds.selectors import EFFECTS
from sim.inputs.releases import read_version
from sim.inputs.traces import window
from sim.inputs.traces.formats import FORMATS
from sim.model.labels import CAPACITY_TYPES
from sim.model.node_health import CONDITIONS
from sim.model.scenario import FINDING_CODES, VERDICTS
from sim.model.timeline import MessageKind

Schema = dict[str, Any]

_LENGTH = r"(\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h|d))+|0)"
_DEFINITIONS: dict[str, Schema] = {
    "duration": {
        "description": "A duration, such as 90s, 1h30m or 2d",
        "anyOf": [{"type": "string", "pattern": f"^{_LENGTH}$"}, {"const": 0}],
    },
    "span": {
        "description": "A duration, or a range that the seed draws from, such as 20s..35s",
        "anyOf": [{"type": "string", "pattern": rf"^{_LENGTH}( *\.\. *{_LENGTH})?$"}, {"const": 0}],
    },
    "share": {
        "description": "A share, such as 60% or 0.6",
        "anyOf": [{"type": "string", "pattern": "^[0-9.e-]+ ?%?$"}, {"type": "number", "minimum": 0, "maximum": 1}],
    },
}
_DURATION, _SPAN, _SHARE = ({"$ref": f"#/definitions/{name}"} for name in _DEFINITIONS)
_TEXT: Schema = {"type": "string"}
_FLAG: Schema = {"type": "boolean"}
_MAPPING: Schema = {"type": "object"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_QUANTITY: Schema = {"description": "A quantity, such as 12, 500m or 20Gi", "type": ["string", "number"]}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_INPUT: Schema = {"description": "A path relative to this file, or an object", "type": ["string", "object"]}
_INSTANT: Schema = {"description": "A duration from the trace's start, or a date", "type": ["string", "integer"]}

_BY_READER: dict[Callable[[Field], object], Schema] = {
    Field.text: _TEXT,
    Field.flag: _FLAG,
    Field.integer: _COUNT,
    Field.duration_ms: _DURATION,
    settings.read_positive_duration: _DURATION,
    settings.read_positive_count: {"type": "integer", "minimum": 1},
    settings.read_span: _SPAN,
    settings.read_share: _SHARE,
    settings.read_zones: _TEXTS,
    settings.read_seed: {"type": "integer"},
    settings.read_factor: {"type": "number", "exclusiveMinimum": 0},
    settings.read_start: {"description": "A time, such as 2026-01-05T00:00:00Z", "type": "string"},
    read_version: {"description": 'A version of Karpenter, such as "1.14"', "type": ["string", "number"]},
}
_ACTION_FIELDS: dict[str, Schema] = {
    **dict.fromkeys(("node", "nodePool", "zone", "instanceType"), _TEXT),
    "target": {"description": "kind/name or kind/namespace/name", "type": "string", "pattern": "/"},
    "replicas": _COUNT,
    **dict.fromkeys(("cpu", "memory"), _QUANTITY),
    "metrics": {"type": "object", "additionalProperties": _QUANTITY},
    "over": _DURATION,
    "count": {"type": "integer", "minimum": 1},
    "share": _SHARE,
    "merge": _MAPPING,
    "version": _BY_READER[read_version],
    "kind": {"enum": list(get_args(MessageKind))},
    "capacityType": {"enum": list(CAPACITY_TYPES)},
    "for": _DURATION,
    "kill": _FLAG,
    "error": _TEXT,
    "resource": _TEXT,
    "condition": {"enum": list(CONDITIONS)},
    "status": {"enum": ["False", False, "Unknown"]},
    "add": {
        "description": "A mapping of labels, or a list of taints",
        "type": ["object", "array"],
        "items": {"type": "object", "properties": {"key": _TEXT, "value": {}, "effect": {"enum": list(EFFECTS)}}},
    },
    "remove": _TEXTS,
}
_REQUIRED = ("target", "replicas", "merge", "version")
_TRACE_FIELDS: dict[str, Schema] = {
    **dict.fromkeys(("columns", "units", "machine"), _MAPPING),
    "path": _TEXT,
    "from": _INSTANT,
    "to": _INSTANT,
    "scale": {"type": "number", "exclusiveMinimum": 0},
    "priorities": _FLAG,
}
_ACCEPTANCE_FIELDS: dict[str, Schema] = {"code": {"enum": list(FINDING_CODES)}, "subject": _TEXT, "reason": _TEXT}


def scenario_schema() -> Schema:
    """It lets other kinds pass, since a Scenario shares its file with ordinary manifests."""
    spec = _settings()
    spec["properties"] |= {
        "include": {"type": "array", "items": _INPUT},
        "timeline": {"type": "array", "items": _timeline_entry()},
        "traces": {"type": "array", "items": {"anyOf": [_TEXT, _trace()]}},
        "expect": _MAPPING | {"properties": {"verdict": {"enum": list(VERDICTS)}, "findings": _TEXTS}},
        "accept": {"type": "array", "items": _only(_ACCEPTANCE_FIELDS, ["code"])},
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "karpsim Scenario",
        "if": {"properties": {"kind": {"const": "Scenario"}}, "required": ["kind"], "type": "object"},
        "then": _only({"apiVersion": {"const": "karpsim/v1"}, "kind": _TEXT, "metadata": _MAPPING, "spec": spec}),
        "definitions": _DEFINITIONS,
    }


def _settings() -> Schema:
    spec = _only({})
    for path, read in settings.readers().items():
        *sections, name = path.split(".")
        fields = spec["properties"]
        for section in sections:
            fields = fields.setdefault(section, _only({}))["properties"]
        fields[name] = {"enum": list(read.words)} if isinstance(read, settings.OneOf) else _BY_READER[read]
    return spec


def _timeline_entry() -> Schema:
    actions = {
        action: _only({name: _ACTION_FIELDS[name] for name in names}, (name for name in names if name in _REQUIRED))
        for action, names in timeline.FIELDS.items()
    }
    actions["apply"] = {"anyOf": [_INPUT, {"type": "array", "items": _INPUT}]}
    entry = _only(dict.fromkeys(timeline.SCHEDULE, _DURATION) | actions)
    return entry | {"type": "object", "oneOf": [{"required": [action]} for action in actions]}


def _trace() -> Schema:
    names = ["path", *window.OPTIONS, *(name for known in FORMATS for name in known.options)]
    return _only({name: _TRACE_FIELDS[name] for name in names}, ["path"])


def _only(fields: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    """A mapping with no other fields. If it needs none, it may be left blank."""
    needed = list(required)
    shape: Schema = {"type": "object", "required": needed} if needed else {"type": ["object", "null"]}
    return shape | {"properties": fields, "additionalProperties": False}
