"""A Scenario's `expect`: paths into the summary, and what each should hold."""

from collections.abc import Iterable, Iterator

from sim.inputs.fields import Field
from sim.model.scenario import VERDICTS, Expectation

_JSON_WORDS = {"None": "null", "True": "true", "False": "false"}


def read_expectations(sections: Iterable[Field]) -> tuple[Expectation, ...]:
    """A later section replaces what an earlier one expects of the same path."""
    wanted = {path: value for section in sections for path, value in _expected(section, "")}
    return tuple(Expectation(path, value) for path, value in wanted.items())


def _expected(section: Field, prefix: str) -> Iterator[tuple[str, str | tuple[str, ...]]]:
    for name, field in section.entries():
        path = prefix + name
        if isinstance(field.value, dict):
            yield from _expected(field, f"{path}.")
        elif isinstance(field.value, list) or path == "findings":
            yield path, field.texts()
        elif path == "verdict":
            yield path, field.choice(VERDICTS)
        else:
            text = str(field.value)
            yield path, _JSON_WORDS.get(text, text)
