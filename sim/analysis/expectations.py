"""Checks a summary against the Scenario's `expect` and the `--expect` options."""

import json
import operator
import re
from collections.abc import Callable, Iterable
from typing import Any

from sim.inputs.diagnostics import some_of, suggestion
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.scenario import VERDICTS, Expectation
from sim.model.units import SECOND, format_duration

_ORDERINGS: dict[str, Callable[[float, float], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_COMPARISONS = _ORDERINGS | {"!=": operator.ne}
"""Any other sign, or none, asks for equality."""
_OPERATOR = r"<=|>=|==|!=|<|>|="
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})")


class _Absent(Exception):
    """The error for a path that the summary does not have. `within` is the last value that the path did reach."""

    def __init__(self, message: str, within: object) -> None:
        super().__init__(message)
        self.within = within


def parse_expectation(text: str) -> Expectation:
    """A verdict, or PATH then one of = != < <= > >= and a value."""
    match = re.fullmatch(rf"\s*([^<>=!]+?)\s*({_OPERATOR})\s*(.*?)\s*", text)
    if match is None:
        if text not in VERDICTS:
            advice = suggestion(text, VERDICTS) or f" ({', '.join(VERDICTS)}, or as in 'cost.hourly<=12.5')"
            raise InputError(f"neither a verdict nor a comparison{advice}", f"--expect {text}")
        return Expectation("verdict", text)
    path, sign, value = match.groups()
    if sign not in ("=", "=="):
        return Expectation(path, f"{sign} {value}")
    if path == "findings" or value.startswith("["):
        return Expectation(path, tuple(filter(None, map(str.strip, value.strip("[]").split(",")))))
    return Expectation(path, value)


def validate(expectations: Iterable[Expectation], blank: Json) -> None:
    """Refuse, before a run, what no run could meet. `blank` is the summary of an empty cluster."""
    for expectation in expectations:
        try:
            _check_form(expectation, _look_up(blank, expectation.path))
        except _Absent as absent:
            if absent.within not in (None, {}, []):  # what is empty here is filled by each run in its own way
                raise InputError(str(absent), f"expect {expectation.path}") from None
            _check_form(expectation, None)


def evaluate(expectations: Iterable[Expectation], summary: Json, last_input_ms: int = 0) -> list[Json]:
    """`last_input_ms` is the time of the Scenario's last input, whether or not the run got that far."""
    return [_evaluate(expectation, summary, last_input_ms) for expectation in expectations]


def _evaluate(expectation: Expectation, summary: Json, last_input_ms: int) -> Json:
    path, wanted = expectation.path, expectation.wanted
    shown = wanted if isinstance(wanted, str) else f"[{', '.join(wanted)}]"
    try:
        actual = _look_up(summary, path)
    except _Absent as absent:
        held, actual, found = False, None, str(absent)
    else:
        actual = [finding["code"] for finding in actual] if path == "findings" else actual
        held = _holds(wanted, actual) if isinstance(wanted, str) else _has_items(wanted, actual)
        found = f"it is {_text(actual)}"
        if path == "verdict" and summary.get("simulatedNothing"):
            held, found = False, "no pod and no node ever existed (add workloads, or give --probe)"
        elif path == "verdict" and actual == "converged" and summary["simulatedSeconds"] < last_input_ms / SECOND:
            advice = f"give a duration of over {format_duration(last_input_ms)}, or none"
            held, found = False, f"the run ended before its last input ({advice})"
    message = f"expected {path} {shown}, {'and' if held else 'but'} {found}"
    return {"path": path, "wanted": shown, "actual": actual, "held": held, "message": message}


def number_at(path: str, summary: Json) -> float | None:
    """None if the summary has no number there."""
    try:
        found = _look_up(summary, path)
    except _Absent:
        return None
    return found if _is_number(found) else None


def why_absent(path: str, summary: Json) -> str:
    """Empty if the summary has the path."""
    try:
        _look_up(summary, path)
    except _Absent as absent:
        return str(absent)
    return ""


def _look_up(summary: Json, path: str) -> Any:
    """Keys may hold dots, so each step takes the longest key that the rest of the path starts with."""
    found: Any = summary
    walked: list[str] = []
    rest = re.sub(r"\[([0-9]+)\]", r".\1", path) + "."
    while rest:
        children = _children(found)
        key = max((key for key in children if rest.startswith(f"{key}.")), key=len, default=None)
        if key is None:
            rest = rest.removesuffix(".")
            advice = suggestion(rest, children) or suggestion(rest.partition(".")[0], children)
            advice = advice or (f"; it has {some_of(children)}" if children else "")
            raise _Absent(f"{'.'.join(walked) or 'the summary'} has no {rest}{advice}", found)
        found, rest = children[key], rest[len(key) + 1 :]
        walked.append(key)
    return found


def _children(value: object) -> Json:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _check_form(expectation: Expectation, example: object) -> None:
    if problem := _flaw(expectation.path, expectation.wanted, example):
        raise InputError(problem, f"expect {expectation.path}")


def _flaw(path: str, wanted: str | tuple[str, ...], example: object) -> str:
    if isinstance(example, dict):
        return "this is a group of figures; name one of them" + (f": {', '.join(example)}" if example else "")
    if not isinstance(wanted, str):
        return "" if example is None or isinstance(example, list) else "this is one value, not a list"
    if isinstance(example, list):
        return "this is a list; give one, as in [a, b] or []"
    sign, value = _split(wanted)
    if path == "verdict" and value not in VERDICTS:
        return f"a verdict is one of {', '.join(VERDICTS)}"
    if not sign and (ends := _RANGE.fullmatch(value)):
        return "a range gives its lower end first, as in 4..6" if float(ends[1]) > float(ends[2]) else ""
    if (sign in _ORDERINGS or _is_number(example)) and value != "null" and not re.fullmatch(_NUMBER, value):
        return f"{value or 'nothing'} is not a number, a bound such as <= 12.5, or a range such as 4..6"
    return ""


def _holds(wanted: str, actual: object) -> bool:
    sign, value = _split(wanted)
    if isinstance(actual, int | float) and _is_number(actual):
        if not sign and (ends := _RANGE.fullmatch(value)):
            return float(ends[1]) <= actual <= float(ends[2])
        if re.fullmatch(_NUMBER, value):
            return bool(_COMPARISONS.get(sign, operator.eq)(actual, float(value)))
    if sign in _ORDERINGS:
        return False
    return _text(actual) != value if sign == "!=" else _text(actual) == value


def _has_items(wanted: tuple[str, ...], actual: object) -> bool:
    """All must appear, the first of them on top. Wanting none means that there are none at all."""
    if not isinstance(actual, list):
        return False
    return actual[:1] == list(wanted[:1]) and all(item in actual for item in wanted)


def _split(wanted: str) -> tuple[str, str]:
    sign = re.match(rf"\s*({_OPERATOR})?", wanted)
    assert sign
    return sign[1] or "", wanted[sign.end() :].strip()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _text(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)
