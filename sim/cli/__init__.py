"""The `karpsim` command."""

import importlib
import itertools
import keyword
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from sim.cli import output
from sim.cli.statuses import with_exit_statuses
from sim.version import VERSION

COMMANDS = {
    "Simulate": ("run", "check", "lint", "plan"),
    "Inspect a stored run": ("runs", "show", "explain", "state", "events", "compare", "report", "verify"),
    "Fix": ("mend", "shrink"),
    "Experiment": ("sweep", "scale"),
    "Data": ("record", "import", "catalog", "scenarios"),
}
"""The commands, under their headings in `--help`. Each is the function `command` in sim/cli/commands/NAME.py.

Every such module is loaded on every start, so each imports the simulator inside its functions.
"""


class _GroupedCommands(TyperGroup):
    """The top-level command, whose help lists the commands under headings."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, names in COMMANDS.items():
            rows = [(name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


class _Command(TyperCommand):
    """A command whose help names its arguments as the manual does, without their Python types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(str(one.metavar) for one in self.params if one.param_type_name == "argument")]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows: dict[str, list[tuple[str, str]]] = {"argument": [], "option": []}
        for one in self.get_params(ctx):
            if record := one.get_help_record(ctx):
                is_argument = one.param_type_name == "argument"
                rows[one.param_type_name].append((str(one.metavar) if is_argument else record[0], record[1]))
        for kind in filter(rows.get, rows):
            with formatter.section(f"{kind.capitalize()}s"):
                formatter.write_dl(rows[kind])


def build_app() -> typer.Typer:
    # Help in Rich's style would take longer to draw than all else that `--help` does.
    app = typer.Typer(
        cls=_GroupedCommands,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})(_karpsim)
    for name in itertools.chain.from_iterable(COMMANDS.values()):
        module = importlib.import_module(f"sim.cli.commands.{name}{'_' if keyword.iskeyword(name) else ''}")
        register = app.command(name, cls=_Command, context_settings=getattr(module, "CONTEXT", None))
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
