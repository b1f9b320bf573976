"""Identifies the code that simulates, so that a stored result is not taken for what today's code would give."""

import functools
import hashlib
from pathlib import Path

from sim.version import VERSION

_PACKAGE = Path(__file__).parents[1]
_NOT_THE_MODEL = ("cli", "report", "live", "importing", "migrations", "scenarios")
"""These packages can change no event and no summary."""


@functools.cache
def model_id() -> str:
    """A hash of the source and the built-in tables. Unlike the version, it changes whenever they do."""
    files = {path.relative_to(_PACKAGE).parts: path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".toml")}
    digest = hashlib.sha256()
    for parts, path in sorted(files.items()):
        if parts[0] not in _NOT_THE_MODEL:
            digest.update("/".join(parts).encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def exact_version() -> str:
    """The version with the model's id, such as 0.2.0+3f9a1c07b2de. Each stored run and result has it."""
    return f"{VERSION}+{model_id()}"
