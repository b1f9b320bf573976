"""karpsim catalog"""

from typing import Annotated

import typer

from sim.analysis.phrases import counted
from sim.cli import options, output
from sim.model.plain import Json

_HEADER = ("NAME", "CPU", "MEMORY (MiB)", "PODS", "GPUS", "ON-DEMAND", "SPOT FROM", "POOLS")
_EMPTY_SCENARIO = {"apiVersion": "karpsim/v1", "kind": "Scenario"}


def command(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INPUT...]", help="Manifests with NodePools. Only what those can launch is listed."),
    ] = None,
    changes: options.Set = None,
    var: options.Var = None,
    json: options.Json = False,
) -> None:
    """List instance types, with their allocatable resources and prices."""
    from sim.analysis.catalog import list_types

    listing = list_types(options.load(inputs or [_EMPTY_SCENARIO], changes, var))
    output.warn(f"nodepool/{pool} can launch no instance type" for pool in listing.unlaunchable_pools)
    if json:
        output.say_json({"instanceTypes": listing.instance_types, "prices": listing.prices})
        return
    total = counted(len(listing.instance_types), "instance type")
    footer = f"{total}. Amounts are allocatable. Prices are for an hour, and are {listing.prices}."
    output.say([*output.table(_HEADER, map(_row, listing.instance_types)), "", *output.paragraph(footer, "")])


def _row(entry: Json) -> tuple[object, ...]:
    gpus = sum(amount for resource, amount in entry["allocatable"].items() if resource.endswith("/gpu"))
    prices = [None if entry[key] is None else f"${entry[key]:.4f}" for key in ("onDemandPrice", "spotPrice")]
    amounts = f"{entry['cpu']:.2f}", f"{entry['memoryMiB']:,}", entry["pods"], gpus or None
    return entry["name"], *amounts, *prices, ", ".join(entry["nodePools"]) or None
