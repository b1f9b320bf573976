"""How a command ends: every exit status, and what is said with it."""

import functools
import traceback
from collections.abc import Callable
from typing import ParamSpec

import typer

from sim.cli import output
from sim.guard import inputs_guarded
from sim.model.errors import InputError

P = ParamSpec("P")

FAILED = 1
"""An expectation or a verification did not hold. A command says so with `raise typer.Exit(FAILED)`."""
BAD_INPUT = 2
FAULT = 3
INTERRUPTED = 130


def with_exit_statuses(command: Callable[P, None]) -> Callable[P, None]:
    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        try:
            with inputs_guarded():
                command(*args, **kwargs)
        except (typer.Exit, typer.BadParameter):
            raise
        except InputError as error:
            output.remark(_with_notes(f"error: {error}", error))
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt as interruption:
            output.remark(_with_notes("interrupted", interruption))
            raise typer.Exit(INTERRUPTED) from None
        except Exception:
            for line in traceback.format_exc().splitlines():
                output.remark(line)
            output.remark("error: this is a bug in karpsim, not in your input; please report it with the lines above")
            raise typer.Exit(FAULT) from None

    return guarded


def _with_notes(text: str, cause: BaseException) -> str:
    return "; ".join([text, *getattr(cause, "__notes__", ())])
