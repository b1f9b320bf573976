"""The command line as it is stored with a run. People share databases, so it must hold no secret."""

import shlex
import sys
from collections.abc import Iterator, Sequence

_HIDDEN = "..."
_OPTIONS = ("--set", "--vary", "--var")


def this_command() -> str:
    return shareable(sys.argv[1:])


def shareable(arguments: Sequence[str]) -> str:
    """Hides the value of each --var, and of each --set or --vary that could reach a field which the readers drop."""
    line = shlex.join(["karpsim", *_without_secrets(arguments)])
    return line.encode(errors="replace").decode()  # a file's name need not be valid text


def _without_secrets(arguments: Sequence[str]) -> Iterator[str]:
    for before, argument in zip(["", *arguments], arguments, strict=False):
        option, equals, rest = argument.partition("=")
        if before in _OPTIONS:
            yield _assignment(before, argument)
        elif equals and option in _OPTIONS:
            yield f"{option}={_assignment(option, rest)}"
        else:
            yield argument


def _assignment(option: str, assignment: str) -> str:
    from sim.store.sharing import is_shareable  # it loads the readers, which --help does not need

    path, _, value = assignment.partition("=")
    is_harmless = option != "--var" and is_shareable(path.strip(), value)
    return assignment if is_harmless else f"{path}={_HIDDEN}"
