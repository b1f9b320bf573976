"""`load`: from inputs to a Scenario."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from sim.collector import collector_paused
from sim.inputs import controller, defaults, edits
from sim.inputs.documents import WORKLOADS, Document
from sim.inputs.fargate import Fargate
from sim.inputs.fields import Field, Origin
from sim.inputs.files.placeholders import Variables
from sim.inputs.files.sources import STDIN, Source
from sim.inputs.gathering import Gatherer, Input
from sim.inputs.inventory import Inventory
from sim.inputs.kinds.catalog import read_catalog
from sim.inputs.kinds.pods import start_up_times_ms
from sim.inputs.kinds.pools import check_provider
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.notes import Notes
from sim.inputs.objects import ObjectReader
from sim.inputs.releases import karpenter_settings
from sim.inputs.settings import RunTimes, Settings, read_expectations
from sim.inputs.timeline import TimelineReader
from sim.inputs.traces.history.present import Present
from sim.inputs.traces.recordings import listed, plain
from sim.inputs.traces.replaying import replay_of
from sim.model.catalog import Catalog
from sim.model.errors import InputError
from sim.model.labels import NODE_POOL
from sim.model.pools import NodePool
from sim.model.scenario import CloudSettings, Scenario, Timing
from sim.model.timeline import Apply
from sim.model.workloads import Workload

_NODE_IS_MISSING = (
    "the input lacks the Nodes of these pods (add nodes to `kubectl get`), so they count as running and take no room"
)


def load(*inputs: Input, set: Mapping[str, Any] | None = None, var: Mapping[str, Any] | None = None) -> Scenario:
    """Merge the inputs in order. `set` changes settings or objects by path, and `var` fills placeholders."""
    with collector_paused():  # until the manifests are freed, so that it never has to look at them
        return load_with_manifests(*inputs, set=set, var=var)[0]


def load_with_manifests(
    *inputs: Input, set: Mapping[str, Any] | None = None, var: Mapping[str, Any] | None = None
) -> tuple[Scenario, dict[str, Any]]:
    """Also each object's manifest by key, as the timeline leaves it. Those still hold their secrets."""
    if not inputs:
        raise InputError("no input: give a file, a folder, - or the name of a shipped scenario")
    try:
        with collector_paused():
            loader = _Loader(inputs, {str(path): value for path, value in (set or {}).items()}, var or {})
            return loader.scenario(), loader.manifests()
    except RecursionError:
        raise InputError("the input nests, or includes, too deeply to be read") from None


def keys_in(*inputs: Input, var: Mapping[str, Any] | None = None) -> list[str]:
    """Of the objects that these inputs hold, which need not make a whole scenario."""
    gatherer = Gatherer(Notes(), Variables(var or {}))
    return [document.key for position, given in enumerate(inputs, 1) for document in gatherer.gather(given, position)]


class _Loader:
    def __init__(self, inputs: Sequence[Input], changes: dict[str, Any], var: Mapping[str, Any]) -> None:
        self._notes = Notes()
        self._variables = Variables(var)
        self._gatherer = Gatherer(self._notes, self._variables)
        self._inventory = Inventory()
        for position, given in enumerate(inputs, start=1):
            for document in self._gatherer.gather(given, position):
                self._inventory.add(document)
        self._scenarios = self._read_scenarios(changes)
        self._name = self._scenarios[-1].name or _name_of(inputs)
        self._ensure_pool()
        for path, value in changes.items():
            if edits.is_about_object(path):
                edits.set_in_objects(self._inventory, path, value)

    def scenario(self) -> Scenario:
        settings, inventory = self._read_settings(), self._inventory
        general, cloud = settings.part("scenario"), settings.part("cloud")
        dumped_ms = general.pop("start_ms", None)
        dumped_ms = defaults.dumped_ms(inventory.original.values()) if dumped_ms is None else dumped_ms
        start_ms = defaults.this_monday_ms() if dumped_ms is None else dumped_ms
        catalogs = tuple(map(read_catalog, inventory.of("InstanceCatalog")))
        timing = self._timing(settings)
        shapes = Shapes(inventory, RunTimes(**settings.part("run_times")))
        objects = ObjectReader(inventory, shapes, start_ms)
        initial = objects.read(list(inventory.current.values()), 0)
        fargate = Fargate(initial, shapes.by_id, inventory, self._notes)
        present = Present(
            fargate.without(initial),
            shapes.by_id,
            self._notes,
            original=inventory.original,
            edited=inventory.edited(),
            on_fargate=fargate.workloads,
            autoscaled=objects.autoscaled | (self._gatherer.scaled_by_keda & inventory.current.keys()),
            dumped_ms=dumped_ms,
            duration_ms=general.get("duration_ms"),
            **settings.part("replay"),
        )
        timeline_reader = TimelineReader(inventory, objects, self._gatherer)
        timeline = fargate.filtered(timeline_reader.read(self._listed("timeline"), present.duration_ms))
        changes = [action for action in timeline if isinstance(action, Apply)]
        cloud["zones"] = cloud.get("zones") or defaults.zones([initial, *changes], catalogs, self._notes)
        defaults.warn_of_other_zones(cloud["zones"], catalogs, self._notes)
        timeline_reader.check_zones(cloud["zones"])
        files = [*listed(self._listed("traces")), *plain(self._gatherer.traces)]
        replay = replay_of(files, dataclasses.replace(present, zones=cloud["zones"]), shapes)

        applied = [replay.initial, *changes]
        initial = self._completed(applied, catalogs, shapes)
        self._remark_on(applied, bool(files), cloud.get("discount", 0))
        return Scenario(
            name=self._name,
            start_ms=replay.start_ms or start_ms,
            initial=initial,
            karpenter=karpenter_settings(settings.part("karpenter"), self._notes),
            cloud=CloudSettings(**cloud, spot_rates=replay.spot_rates),
            timing=timing,
            catalogs=catalogs,
            shapes=tuple(shapes.by_id.values()),
            timeline=timeline,
            traces=replay.traces,
            real_node_ms=replay.real_node_ms,
            expect=read_expectations(scenario["spec"]["expect"] for scenario in self._scenarios),
            assumptions=self._notes.assumptions.lines(),
            unmodelled=self._notes.unmodelled.lines(),
            warnings=self._notes.warnings.lines(),
            **general,
        )

    def manifests(self) -> dict[str, Any]:
        return {key: document.value for key, document in self._inventory.current.items()}

    def _read_scenarios(self, changes: dict[str, Any]) -> list[Document]:
        """The Scenario documents in order, or a blank one, with `--set` applied to the last."""
        scenarios = self._inventory.of("Scenario")
        if len(scenarios) > 1:
            self._notes.warnings.add(f"Scenarios are merged in order: {', '.join(s.key for s in scenarios)}")
        scenarios = scenarios or [Document({"kind": "Scenario", "spec": {}}, Origin(Source("--set", self._notes)))]
        for path, value in changes.items():
            if not edits.is_about_object(path):
                scenarios[-1] = edits.set_in_scenario(scenarios[-1], path, value)
        for scenario in scenarios:
            scenario.only("apiVersion", "kind", "metadata", "spec")["apiVersion"].choice(["karpsim/v1"], "karpsim/v1")
        return scenarios

    def _listed(self, name: str) -> list[Field]:
        return [entry for scenario in self._scenarios for entry in scenario["spec"][name]]

    def _ensure_pool(self) -> None:
        inventory, provisioners = self._inventory, self._gatherer.provisioners
        if provisioners and not inventory.of("NodePool"):
            advice = "convert it to a NodePool with karpenter-convert, or give the NodePools beside it"
            raise provisioners[0]["kind"].error(f"a v1alpha5 Provisioner cannot be simulated: {advice}")
        for provisioner in provisioners:
            self._notes.warnings.add("skipped v1alpha5 Provisioners", provisioner.origin.source.name)
        if inventory.of("NodePool"):
            return
        has_traces, has_catalog = self._gatherer.traces or self._listed("traces"), bool(inventory.of("InstanceCatalog"))
        if has_traces or (inventory.of("Deployment", "StatefulSet", "Job") if has_catalog else self._has_work()):
            inventory.add(defaults.default_pool(self._notes, on_ec2=not has_catalog))

    def _has_work(self) -> bool:
        unbound = any(not pod["spec"]["nodeName"] for pod in self._inventory.of("Pod"))
        return bool(unbound or any(e["apply"] for e in self._listed("timeline")) or self._inventory.of(*WORKLOADS))

    def _read_settings(self) -> Settings:
        settings = Settings()
        for deployment in self._inventory.of("Deployment"):
            if container := controller.controller_container(deployment):
                controller.read_controller(deployment, container, settings)
                if not self._inventory.of("Node"):  # it cannot run on the nodes that it launches
                    self._notes.assumptions.add("Karpenter itself runs outside the simulated nodes", deployment.key)
                    self._inventory.remove(deployment)
        for values in self._gatherer.helm_values:
            controller.read_helm_values(values, settings)
        for scenario in self._scenarios:
            settings.read(scenario["spec"])
        settings.report_unmodelled()
        return settings

    def _timing(self, settings: Settings) -> Timing:
        given = settings.part("timing")
        if "pod_start" not in given and (samples := start_up_times_ms(self._inventory.of("Pod"))):
            given["pod_start"] = defaults.pod_start(samples, self._notes)
        return Timing(**given)

    def _completed(self, applied: list[Apply], catalogs: Sequence[Catalog], shapes: Shapes) -> Apply:
        """The first of them, with stand-ins for the classes that any of them needs."""
        objects = [o for apply in applied for o in apply.objects]
        if not catalogs:
            for pool in self._inventory.of("NodePool"):
                check_provider(pool)
        served = {name for catalog in catalogs for name in catalog.node_pools or ["*"]}
        on_ec2 = [o for o in objects if not (isinstance(o, NodePool) and served & {o.name, "*"})]
        templates = [o.template for o in objects if isinstance(o, Workload)]
        node_classes = defaults.node_classes(on_ec2, [*shapes.by_id.values(), *templates], self._notes)
        stand_ins = (*node_classes, *defaults.storage_classes(objects, self._notes))
        return replace(applied[0], objects=(*stand_ins, *applied[0].objects))

    def _remark_on(self, applied: list[Apply], has_traces: bool, discount: float) -> None:
        if discount:
            self._notes.assumptions.add(f"the cost is {discount * 100:g}% off the prices that Karpenter goes by")
        workloads = [o for apply in applied for o in apply.objects if isinstance(o, Workload) and o.kind != "DaemonSet"]
        if not (workloads or has_traces or any(apply.pods for apply in applied)):
            self._notes.assumptions.add("there are no workloads, so the run tests nothing")
        if not applied[0].claims:
            for node in (node for node in applied[0].nodes if NODE_POOL in node.labels):
                advice = "the input has no NodeClaims (add nodeclaims to `kubectl get`), so Karpenter leaves alone"
                self._notes.warnings.add(advice, f"node/{node.name}")
        nodes = {node.name for apply in applied for node in apply.nodes}
        for pod in (pod for apply in applied for pod in apply.pods if pod.phase not in ("Succeeded", "Failed")):
            if pod.node and pod.node not in nodes:
                self._notes.warnings.add(_NODE_IS_MISSING, f"pod/{pod.key} (on {pod.node})")
        for name in self._variables.unused:
            self._notes.warnings.add("--var fills no placeholder", name)


def _name_of(inputs: Sequence[Input]) -> str:
    paths = [Path(given) for given in inputs if not isinstance(given, Mapping) and str(given) != STDIN]
    return (paths[0].resolve().name.partition(".")[0] if paths else "") or "scenario"
