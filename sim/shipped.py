"""Finds the folders that ship with karpsim."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent


def folder(name: Literal["scenarios", "migrations"]) -> Path:
    """A wheel carries them inside the package. A checkout has them at its top level."""
    inside = _PACKAGE / name
    return inside if inside.is_dir() else _PACKAGE.parent / name
