"""karpsim state"""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

import sim
from sim.analysis.phrases import counted, dollars, duration, instant
from sim.cli import options, output
from sim.model.errors import InputError
from sim.model.plain import Json
from sim.model.units import GIB

if TYPE_CHECKING:
    from sim.analysis.history import StoredRun
    from sim.state.cluster import Cluster

_NODE_COLUMNS = ("NODE", "POOL", "TYPE", "ZONE", "CAPACITY", "STATUS", "AGE", "CPU", "MEMORY", "PODS", "PRICE")


class Form(StrEnum):
    """The output formats of `state`."""

    table = "table"
    yaml = "yaml"
    json = "json"


def command(
    run: options.Run = None,
    at: Annotated[
        str | None,
        typer.Option("--at", metavar="T", help="The simulated time to show, such as 10m. The default is the end."),
    ] = None,
    form: Annotated[
        Form, typer.Option("-o", "--output", help="yaml and json print Kubernetes objects that `run` can read.")
    ] = Form.table,
    db: options.Db = options.DEFAULT_DB,
    json: options.Json = False,
) -> None:
    """Show the nodes and pending pods of a stored run at one instant."""
    from sim.analysis.state_table import state_table
    from sim.export import as_yaml, state_manifests

    if json and form is Form.yaml:
        raise InputError("give --json or -o yaml, not both")
    at_ms = options.time_ms(at, "--at")
    stored = sim.open(db).run(run)
    cluster = stored.state_at(at_ms)
    if form is Form.yaml:
        output.write(as_yaml(state_manifests(stored.provider(cluster))))
    elif form is Form.json:
        output.say_json({"apiVersion": "v1", "kind": "List", "items": list(state_manifests(stored.provider(cluster)))})
    else:
        state = {"run": stored.id, "name": stored.name, **state_table(cluster, stored.scenario.cloud.discount)}
        if json:
            output.say_json(state)
        else:
            output.say([*_lines(state), *_feature_lines(stored, cluster)])


def _feature_lines(stored: "StoredRun", cluster: "Cluster") -> Iterator[output.Line]:
    from sim.analysis.explain.features import describe_features, uses_features

    if uses_features(cluster):
        title = "Optional features" + (" (the prices above are those on the bill)" if cluster.overlays else "")
        yield from output.section(title, [f"  - {line}" for line in describe_features(stored.provider(cluster))])


def _lines(state: Json) -> Iterator[output.Line]:
    nodes, pending = state["nodes"], state["pending"]
    pods = counted(sum(len(node["pods"]) for node in nodes), "pod")
    held = f"{counted(len(nodes), 'node')} at {dollars(state['costHourly'])} an hour, {pods} on them"
    title = f"Run {state['run']} ({state['name']}) at {instant(state['atSeconds'])}"
    yield output.Styled(f"{title}: {held}, {len(pending):,} pending")
    if nodes:
        yield ""
    yield from output.table(_NODE_COLUMNS, map(_node_row, nodes))
    alike = Counter((pod["owner"] or f"pod/{pod['name']}", pod["reason"]) for pod in pending)
    rows = [(owner, count, reason) for (owner, reason), count in alike.most_common()]
    yield from output.section("Pending", output.table(("OWNER", "PODS", "REASON"), rows, "  "))


def _node_row(node: Json) -> tuple[object, ...]:
    place = (node[name] or None for name in ("nodePool", "instanceType", "zone", "capacityType"))
    use = _use(node, "cpu", 1000, ""), _use(node, "memory", GIB, "Gi")
    price = None if node["price"] is None else f"${node['price']:.4f}"
    return (
        node["nodeName"] or node["name"],
        *place,
        ",".join(node["status"]),
        duration(node["ageSeconds"]),
        *use,
        len(node["pods"]),
        price,
    )


def _use(node: Json, resource: str, per: int, unit: str) -> str | None:
    requested = node["requested"].get(resource, 0)
    allocatable = node["allocatable"].get(resource, 0)
    return f"{requested / allocatable:4.0%} of {round(allocatable / per, 1):g}{unit}" if allocatable else None
