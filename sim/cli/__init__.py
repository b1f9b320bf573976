"""The `karpsim` command."""

import importlib
import sys
from typing import Annotated

import typer

from sim.cli import output
from sim.cli.statuses import with_exit_statuses
from sim.version import VERSION

COMMANDS = [
    "run",
    "check",
    "lint",
    "plan",
    "runs",
    "show",
    "events",
    "explain",
    "state",
    "compare",
    "verify",
    "report",
    "mend",
    "shrink",
    "scale",
    "sweep",
    "import_",
    "record",
    "catalog",
    "scenarios",
]
"""To add one, write `command` in sim/cli/commands/NAME.py and list NAME here; `import` would be `import_`.

Every such module is loaded on every start, so each imports the simulator inside its functions.
"""


def build_app() -> typer.Typer:
    # Help in Rich's style would take longer to draw than all else that `--help` does.
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})(_karpsim)
    for name in COMMANDS:
        module = importlib.import_module(f"sim.cli.commands.{name}")
        register = app.command(name.removesuffix("_"), context_settings=getattr(module, "CONTEXT", None))
        register(with_exit_statuses(module.command))
    return app


def main() -> None:
    output.tolerate_any_locale(sys.stdout, sys.stderr)
    build_app()(prog_name="karpsim")


def _print_version(wanted: bool) -> None:
    if wanted:
        output.say([f"karpsim {VERSION}"])
        raise typer.Exit


def _karpsim(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A flight simulator for Karpenter. To see what it does, try `karpsim run pinned-spread`."""
