"""Compares karpsim with one recorded case of the AWS provider. tests/recordings/README.md describes the cases."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sim
from sim.analysis.catalog import list_types
from sim.importing import import_files

TYPE, ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
BYTES = ("memory", "ephemeral-storage")
PRICE_TOLERANCE = 0.01
SECONDS_APART = 5

Json = dict[str, Any]
Differences = Iterator[tuple[str, Any, Any]]  # fact, recorded, karpsim's


def read_lines(path: Path) -> list[Json]:
    with gzip.open(path, "rt") as lines:
        return list(map(json.loads, lines))


def as_the_provider_got(values: Json) -> Json:
    """The recorded provider got its settings without the chart, which drops the number 0 but passes on the text."""
    settings = {name: "0" if type(value) is int and not value else value for name, value in values["settings"].items()}
    return values | {"settings": settings}


class Inputs:
    """Turns a case into the files that a user would give."""

    def __init__(self, folder: Path, *responses: Path) -> None:
        self.folder = folder
        self.answers = {entry["name"]: entry["answer"] for path in responses for entry in read_lines(path)}

    def write(self, name: str, value: Any) -> Path:
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps(value))
        return path

    def objects(self, name: str, objects: list[Json]) -> Path:
        return self.write(name, {"apiVersion": "v1", "kind": "List", "items": objects})

    def imported(self, without: list[str]) -> Path:
        path = self.folder / f"{'-'.join(['catalog', *without])}.json"
        if not path.exists():
            files = []
            for name, answer in self.answers.items():
                if name.startswith("region-"):
                    ((key, rows),) = answer.items()
                    kept = [row for row in rows if isinstance(row, str) or row["InstanceType"] not in without]
                    files.append(self.write(name, {key: kept}))
            import_files(files, path, {})
        return path

    def files(self, case: Json, part: str, later: list[Json], **settings: Any) -> list[Path]:
        paths = [self.objects("objects", case["objects"])]
        if "values" in case:
            paths.append(self.write("values", as_the_provider_got(case["values"])))
        if "imported" in case:
            paths.append(self.imported(case["imported"].get("without", [])))
        if "spotPrices" in case:
            paths.append(self.write(case["spotPrices"], self.answers[case["spotPrices"]]))
        paths += [self.write(f"answer-{n}", answer) for n, answer in enumerate(case.get("answers", []))]
        if later:
            paths.append(self.objects(part, later))
        spec: Json = {}
        for setting, value in (case["set"] | settings).items():
            *sections, name = setting.split(".")
            section = spec
            for step in sections:
                section = section.setdefault(step, {})
            section[name] = value
        scenario = {"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": case["id"]}, "spec": spec}
        return [*paths, self.write(f"{part}-scenario", scenario)]


def events(paths: list[Path]) -> dict[str, list[Json]]:
    """The payloads of a run by kind, each with its `seq` and `cause`."""
    found = defaultdict(list)
    for record in sim.run(sim.load(*paths), db=None).records():
        found[record.kind].append(json.loads(record.payload) | {"seq": record.seq, "cause": record.cause})
    return found


def one_of(key: str, *values: str) -> Json:
    return {"key": key, "operator": "In", "values": list(values)}


def apart(recorded: set[str], found: set[str]) -> tuple[str, str]:
    return f"only it has {sorted(recorded - found)}", f"only it has {sorted(found - recorded)}"


def probe_pod(name: str, probe: Json, types: list[str]) -> Json:
    """The host port gives each probe a claim of its own."""
    terms = {"nodeSelectorTerms": [{"matchExpressions": [one_of(TYPE, *types), *probe.get("requirements", [])]}]}
    resources = dict.fromkeys(("requests", "limits"), probe.get("requests", {}))
    ports = [{"containerPort": 80, "hostPort": 80, "protocol": "TCP"}]
    spec = {
        "containers": [{"name": "app", "image": "app", "ports": ports, "resources": resources}],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def compare_probes(case: Json, inputs: Inputs) -> Differences:
    pods = [probe_pod(name, probe, case["types"]) for name, probe in case["probes"].items()]
    plan = sim.plan(sim.load(*inputs.files(case, "probes", pods)), only="provision").to_dict()["provision"]
    offered = {pod: [] for pod in plan["unschedulable"]}
    offered |= {pod: claim["instanceTypes"] for claim in plan["nodeClaims"] for pod in claim["pods"]}
    for name, probe in case["probes"].items():
        found = set(offered.get(f"default/{name}", ["no answer"]))
        if found != set(probe["offered"]):
            recorded, ours = apart(set(probe["offered"]), found)
            yield "offered", f"{name}: {recorded}", ours


def pinned_claim(pool: Json, kind: str, wanted: Json) -> Json:
    template = pool["spec"]["template"]
    node_class = template["spec"]["nodeClassRef"]
    own = {"karpenter.sh/nodepool": pool["metadata"]["name"], "karpenter.k8s.aws/ec2nodeclass": node_class["name"]}
    pins = [one_of(TYPE, kind), one_of(ZONE, wanted["zone"]), one_of(CAPACITY_TYPE, wanted["capacityType"])]
    spec = {
        "nodeClassRef": node_class,
        "requirements": [*template["spec"]["requirements"], *pins],
        "resources": {"requests": wanted.get("requests", {})},
    }
    metadata = {"name": kind, "labels": template.get("metadata", {}).get("labels", {}) | own}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "spec": spec}


def compare_instances(case: Json, inputs: Inputs) -> Differences:
    pool = next(o for o in case["objects"] if o["kind"] == "NodePool")
    claims = [pinned_claim(pool, kind, wanted) for kind, wanted in case["instances"].items()]
    run = events(inputs.files(case, "instances", claims, duration=f"{SECONDS_APART}s"))
    instances = {event["node"]: event for event in run["InstanceLaunched"]}
    for kind, recorded in case["instances"].items():
        if recorded["launched"] != (kind in instances):
            yield "launched", f"{kind}: {recorded['launched']}", kind in instances
        elif recorded["launched"]:
            yield from ((fact, f"{kind}: {a}", b) for fact, a, b in compare_instance(recorded, instances[kind]))


def compare_instance(recorded: Json, found: Json) -> Differences:
    """A label with an empty value, or an amount of 0, counts as absent. Bytes may differ by rounding."""
    for part in ("labels", "capacity", "allocatable"):
        for key in sorted(recorded[part].keys() | found[part].keys()):
            a, b = recorded[part].get(key) or None, found[part].get(key) or None
            if a != b and not (key in BYTES and abs((a or 0) - (b or 0)) <= 1):
                yield f"{part}[{key.rpartition('/')[2]}]", a, b
    price = found.get("price", 0) / 1e9
    if "price" in recorded and abs(price / recorded["price"] - 1) > PRICE_TOLERANCE:
        yield "price", recorded["price"], price


def compare_launches(case: Json, inputs: Inputs) -> Differences:
    launches = case["launches"]
    timeline = [{"at": "0s", "outage": outage} for outage in case.get("outages", [])]
    timeline += [{"at": f"{1 + n * SECONDS_APART}s", "apply": [one["claim"]]} for n, one in enumerate(launches)]
    run = events(inputs.files(case, "launches", [], timeline=timeline, duration=f"{len(launches) * SECONDS_APART}s"))
    given = {event["claim"]["name"] for event in run["NodeFound"]}
    failed, launched = ({event["node"]: event for event in run[kind]} for kind in ("LaunchFailed", "InstanceLaunched"))
    for recorded in launches:
        name = recorded["claim"]["metadata"]["name"]
        outcome = "launched" if name in launched else "deleted" if name in failed else "retried" * (name in given)
        if outcome != recorded["outcome"]:
            problems = [("outcome", recorded["outcome"], outcome)]
        elif outcome == "launched":
            problems = list(compare_choice(recorded, launched[name]))
        else:
            problems = list(compare_request(recorded, failed[name], run)) if outcome == "deleted" else []
        if problems:  # later launches depend on this one
            yield from ((fact, f"{name}: {a}", b) for fact, a, b in problems)
            return


def compare_choice(recorded: Json, launched: Json) -> Differences:
    offering = [launched["labels"][key] for key in (TYPE, ZONE, CAPACITY_TYPE)]
    chosen = " ".join([*offering, launched.get("reservation", "")]).strip()
    if chosen not in recorded["choices"]:
        yield "choice", f"one of {recorded['choices']}", chosen


def compare_request(recorded: Json, failed: Json, run: dict[str, list[Json]]) -> Differences:
    """When every offering fails, `LaunchFailed.tried` shows the whole fleet request."""
    tried = set(map(" ".join, failed.get("tried", [])))
    marks = [event for event in run["OfferingsMarked"] if event["cause"] == failed["seq"]]
    marked = {" ".join(offering) for event in marks for offering in event["offerings"]}
    if tried != set(recorded["fleet"]):
        yield "fleet", *apart(set(recorded["fleet"]), tried)
    elif "marked" in recorded and marked != set(recorded["marked"]):
        yield "marked", *apart(set(recorded["marked"]), marked)


def compare_prices(case: Json, inputs: Inputs) -> Differences:
    listed = list_types(sim.load(*inputs.files(case, "prices", []))).instance_types
    found = {(pool, entry["name"]): entry["onDemandPrice"] for entry in listed for pool in entry["nodePools"]}
    for pool, prices in case["prices"].items():
        for kind, (low, high) in prices.items():
            if (price := found.get((pool, kind))) is None or not low <= price <= high:
                yield "onDemandPrice", f"{pool} {kind}: {low} to {high}", price


def compare_drifted(case: Json, inputs: Inputs) -> Differences:
    if "at" in case:
        timeline = [{"at": case["at"], "apply": case["change"]}]
        run = events(inputs.files(case, "change", [], timeline=timeline, duration="10m"))
    else:
        run = events(inputs.files(case, "change", case["change"], duration="10m"))
    reasons = {event["claim"]["name"]: event["claim"].get("driftReason", "") for event in run["NodeFound"]}
    reasons |= {event["node"]: event.get("reason", "") for event in run["NodeDrifted"]}
    for name, recorded in case["drifted"].items():
        if (found := reasons.get(name, "no such node")) != recorded:
            fact = "reason" if recorded and found else "drift missed" if recorded else "drift invented"
            yield fact, f"{name}: {recorded or 'not drifted'}", found or "not drifted"


PARTS = {
    "probes": compare_probes,
    "instances": compare_instances,
    "launches": compare_launches,
    "prices": compare_prices,
    "drifted": compare_drifted,
}


def compare(case: Json, inputs: Inputs) -> Differences:
    for part, comparison in PARTS.items():
        if part in case:
            yield from comparison(case, inputs)
