"""`${NAME}`, `<<NAME>>` and `__NAME__`, which `--var` fills, and `{{ templates }}`, which only their own tools can."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from sim.inputs.files.json_values import is_json
from sim.inputs.files.sources import Source

TEMPLATE_ADVICE = "this is a template: pipe `helm template`, or whatever else renders it, into karpsim"

_PATTERN = r"\$\{(\w+)(?::?[-=][^{}\n]*)?\}|<<(\w+)>>|__([A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*)__"
_IN_TEXT = re.compile(_PATTERN)
_IN_BYTES = re.compile(_PATTERN.encode())


class Variables:
    """The values that `--var` gives to placeholders."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = {
            str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()
        }
        self.unused = dict.fromkeys(self._values)

    def fill(self, source: Source) -> Source:
        """In the text, as envsubst would, so that a value may be a number or a list."""
        if not self._values:
            return source
        escaped = is_json(source.data)

        def value_of(match: re.Match[bytes]) -> bytes:
            name = (match[1] or match[2] or match[3]).decode()
            if name not in self._values:
                return match[0]
            self.unused.pop(name, None)
            return (json.dumps(self._values[name])[1:-1] if escaped else self._values[name]).encode(errors="replace")

        return replace(source, data=_IN_BYTES.sub(value_of, source.data))


def unfilled(text: str) -> str | None:
    """What to do about a placeholder in the text, if it holds one."""
    if "{{" in text:
        return TEMPLATE_ADVICE
    if match := _IN_TEXT.search(text):
        name = match[1] or match[2] or match[3]
        return f"the placeholder {name} is not filled: give --var {name}=VALUE"
    return None
