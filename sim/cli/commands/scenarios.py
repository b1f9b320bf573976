"""karpsim scenarios"""

from pathlib import Path
from typing import Annotated

import typer

from sim.cli import options, output
from sim.model.errors import InputError


def command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print the YAML of this scenario.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of Scenario, for editors.")] = False,
    json: options.Json = False,
) -> None:
    """List the example scenarios, or print one."""
    from sim.inputs import shipped_scenarios
    from sim.inputs.diagnostics import suggestion
    from sim.inputs.schema import scenario_schema

    shipped = shipped_scenarios()
    if schema and name:
        raise InputError("takes no NAME", "--schema")
    if schema:
        output.say_json(scenario_schema())
    elif name is None:
        _list([_entry(path) for path in shipped.values()], json)
    elif name not in shipped:
        raise InputError(f"no such scenario{suggestion(name, shipped) or '; `karpsim scenarios` lists them'}", name)
    elif json:
        output.say_json({**_entry(shipped[name]), "yaml": shipped[name].read_text(encoding="utf-8")})
    else:
        output.write([shipped[name].read_text(encoding="utf-8")])


def _entry(path: Path) -> dict[str, str]:
    from sim.inputs import load

    return {"name": path.stem, "description": " ".join(load(path).description.split())}


def _list(entries: list[dict[str, str]], json: bool) -> None:
    if json:
        output.say_json({"scenarios": entries})
        return
    width = max((len(entry["name"]) for entry in entries), default=0) + 2
    output.say(output.labelled(((entry["name"], entry["description"] or "-") for entry in entries), width))
