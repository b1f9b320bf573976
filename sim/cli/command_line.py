"""The command line as it is stored with a run. People share databases, so it must hold no secret."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence

_HIDDEN = "..."
_SCALAR = re.compile(r"[\w.%/+-]*")
_HARMLESS_PATH = re.compile(
    r"(?!timeline)[^:]*"  # a setting of the Scenario
    r"|(?i:nodepool|pdb|poddisruptionbudget)/[^:]*:(?!.*annotations).*"  # a field of a NodePool or a PDB
    r"|(?!.*annotations).*\.(replicas|maxSkew|minDomains|whenUnsatisfiable|(requests|limits|nodeSelector)\..*)"
)
"""Paths whose values the stored Scenario holds anyway."""


def this_command() -> str:
    return shareable(sys.argv[1:])


def shareable(arguments: Sequence[str]) -> str:
    """Hides the value of each --var, and of each --set that could reach a field which the readers drop."""
    line = shlex.join(["karpsim", *_without_secrets(arguments)])
    return line.encode(errors="replace").decode()  # a file's name need not be valid text


def _without_secrets(arguments: Sequence[str]) -> Iterator[str]:
    for before, argument in zip(["", *arguments], arguments, strict=False):
        option, equals, rest = argument.partition("=")
        if before in ("--set", "--var"):
            yield _assignment(before, argument)
        elif equals and option in ("--set", "--var"):
            yield f"{option}={_assignment(option, rest)}"
        else:
            yield argument


def _assignment(option: str, assignment: str) -> str:
    path, _, value = assignment.partition("=")
    is_harmless = option == "--set" and _HARMLESS_PATH.fullmatch(path) and _SCALAR.fullmatch(value)
    return assignment if is_harmless else f"{path}={_HIDDEN}"
