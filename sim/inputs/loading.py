"""`load`: from inputs to a Scenario."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from sim.collector import collector_paused
from sim.inputs import defaults, loads
from sim.inputs.acceptances import read_acceptances
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.expectations import read_expectations
from sim.inputs.fargate import Fargate
from sim.inputs.feature_gates import with_evident_gates
from sim.inputs.fields import Field
from sim.inputs.files.placeholders import Variables
from sim.inputs.gaps import report_gaps
from sim.inputs.gathering import Input, InputWalker
from sim.inputs.kinds.catalog import read_catalog
from sim.inputs.kinds.pods import start_up_times_ms
from sim.inputs.kinds.pools import check_provider
from sim.inputs.kinds.shapes import Shapes
from sim.inputs.merging import MergedInput
from sim.inputs.objects import ObjectReader
from sim.inputs.release_schema import ReleaseSchema
from sim.inputs.releases import GivenSettings
from sim.inputs.settings import RunTimes
from sim.inputs.timeline import TimelineReader
from sim.inputs.traces.history.base_cluster import BaseCluster
from sim.inputs.traces.history.joining import Replay
from sim.inputs.traces.recordings import listed_files, plain_files
from sim.inputs.traces.replaying import replay_of
from sim.model.errors import InputError
from sim.model.pools import NodePool
from sim.model.scenario import CloudSettings, Scenario, Timing
from sim.model.timeline import AnyAction, AnyObject, Apply
from sim.model.workloads import Workload


def load(*inputs: Input, set: Mapping[str, Any] | None = None, var: Mapping[str, Any] | None = None) -> Scenario:
    """Merge the inputs in order. `set` changes settings or objects by path, and `var` fills placeholders."""
    with collector_paused():  # until the manifests are freed, so that it never has to look at them
        return load_with_manifests(*inputs, set=set, var=var)[0]


def load_with_manifests(
    *inputs: Input,
    set: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
    without: Sequence[str] = (),
) -> tuple[Scenario, dict[str, Any]]:
    """Also each object's manifest by key, as the timeline leaves it. Those still hold their secrets."""
    if not inputs:
        raise InputError("no input: give a file, a folder, - or the name of a shipped scenario")
    try:
        with collector_paused():
            merged = MergedInput(inputs, {str(path): value for path, value in (set or {}).items()}, var or {}, without)
            scenario = _Loader(merged).scenario()
            return scenario, {key: document.value for key, document in merged.inventory.current.items()}
    except RecursionError:
        raise InputError("the input nests, or includes, too deeply to be read") from None


def manifests_in(*inputs: Input, var: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The objects of these inputs by key. They need not make a whole scenario."""
    return {one.key: one.value for one in InputWalker(Diagnostics(), Variables(var or {})).gather(inputs)}


class _Loader:
    """Builds a Scenario from the merged input, with stand-ins for what that lacks."""

    def __init__(self, merged: MergedInput) -> None:
        self._merged = merged
        self._inventory, self._settings, self._notes = merged.inventory, merged.settings, merged.notes
        self._dumped_ms = self._settings.get("start")  # the input's objects are as they were at the start
        if self._dumped_ms is None:
            self._dumped_ms = defaults.dumped_ms(self._inventory.original.values())
        self._start_ms = defaults.this_monday_ms() if self._dumped_ms is None else self._dumped_ms
        self._catalogs = tuple(map(read_catalog, self._inventory.of("InstanceCatalog")))
        self._timing = self._read_timing()
        self._load_entries: list[tuple[str, Field]] = []
        given = with_evident_gates(self._settings.part("karpenter"), self._inventory.original.values(), self._notes)
        self._karpenter = GivenSettings(given, self._settings.part("behavior"), self._notes)
        self._schema = ReleaseSchema(self._karpenter.at_start)
        self._shapes = Shapes(self._inventory, RunTimes(**self._settings.part("run_times")))

    def scenario(self) -> Scenario:
        base, timeline = self._read_objects()
        files = [*listed_files(self._merged.listed("traces")), *plain_files(self._merged.walker.traces)]
        replay = replay_of(files, base, self._shapes)
        applied = _applied(replay.initial, timeline)
        initial = replace(replay.initial, objects=(*self._stand_ins(applied), *replay.initial.objects))
        cloud = self._cloud(base, replay)
        report_gaps(applied, self._notes, has_traces=bool(files))
        load_names = loads.load_names(timeline, replay.load_names)
        loads.refuse_misnamed_metrics(self._load_entries, applied, load_names)
        loads.report_scaling(applied, load_names, self._notes)
        for name in self._merged.variables.unused:
            self._notes.warnings.add("--var fills no placeholder", name)
        return self._assembled(initial, timeline, cloud, replay)

    def _read_timing(self) -> Timing:
        given = self._settings.part("timing")
        if "pod_start" not in given and (samples := start_up_times_ms(self._inventory.of("Pod"))):
            given["pod_start"] = defaults.pod_start(samples, self._notes)
        return Timing(**given)

    def _read_objects(self) -> tuple[BaseCluster, tuple[AnyAction, ...]]:
        """The cluster at time 0, and the timeline."""
        objects = ObjectReader(self._inventory, self._shapes, self._start_ms, self._schema)
        initial = objects.read(list(self._inventory.current.values()), 0)
        fargate = Fargate(initial, self._shapes.by_id, self._inventory, self._notes)
        base = self._base_cluster(initial, fargate)  # first, as reading the timeline changes the inventory
        reader = TimelineReader(self._inventory, objects, self._merged.walker, self._karpenter)
        timeline = fargate.taken_out_of_timeline(reader.read(self._merged.listed("timeline"), base.duration_ms))
        zones = self._zones(_applied(initial, timeline))
        reader.nodes.check_zones(zones)
        self._load_entries = list(reader.loads)
        return dataclasses.replace(base, zones=zones), timeline

    def _base_cluster(self, initial: Apply, fargate: Fargate) -> BaseCluster:
        return BaseCluster(
            fargate.taken_out_of(initial),
            self._shapes.by_id,
            self._notes,
            original=dict(self._inventory.original),
            edited=self._inventory.edited(),
            on_fargate=fargate.workloads,
            dumped_ms=self._dumped_ms,
            duration_ms=self._settings.get("duration"),
            **self._settings.part("replay"),
        )

    def _zones(self, applied: list[Apply]) -> tuple[str, ...]:
        zones: tuple[str, ...] = self._settings.get("cloud.zones") or defaults.zones(
            applied, self._catalogs, self._notes
        )
        defaults.warn_of_other_zones(zones, self._catalogs, self._notes)
        return zones

    def _stand_ins(self, applied: list[Apply]) -> list[AnyObject]:
        """For the node classes and storage classes that are needed at any time, and that the input lacks."""
        if not self._catalogs:
            for pool in self._inventory.of("NodePool"):
                check_provider(pool)
        objects = [o for apply in applied for o in apply.objects]
        with_catalog = {name for one in self._catalogs if not one.is_ec2 for name in one.node_pools or ["*"]}
        on_ec2 = [o for o in objects if not (isinstance(o, NodePool) and with_catalog & {o.name, "*"})]
        templates = [o.template for o in objects if isinstance(o, Workload)]
        node_classes = defaults.node_classes(on_ec2, [*self._shapes.by_id.values(), *templates], self._notes)
        return [*node_classes, *defaults.storage_classes(objects, self._notes)]

    def _cloud(self, base: BaseCluster, replay: Replay) -> CloudSettings:
        if discount := self._settings.get("cloud.discount"):
            self._notes.assumptions.add(f"the cost is {discount * 100:g}% off the prices that Karpenter goes by")
        return replace(CloudSettings(**self._settings.part("cloud")), zones=base.zones, spot_rates=replay.spot_rates)

    def _assembled(
        self, initial: Apply, timeline: tuple[AnyAction, ...], cloud: CloudSettings, replay: Replay
    ) -> Scenario:
        general = self._settings.part("scenario")
        general["start_ms"] = replay.start_ms or self._start_ms
        return Scenario(
            name=self._merged.name,
            initial=initial,
            karpenter=self._karpenter.at_start,
            cloud=cloud,
            timing=self._timing,
            catalogs=self._catalogs,
            shapes=tuple(self._shapes.by_id.values()),
            timeline=timeline,
            traces=replay.traces,
            real_node_ms=replay.real_node_ms,
            expect=read_expectations(scenario["spec"]["expect"] for scenario in self._merged.scenarios),
            accept=read_acceptances(self._merged.listed("accept")),
            assumptions=self._notes.assumptions.lines(),
            unmodelled=self._notes.unmodelled.lines(),
            warnings=self._notes.warnings.lines(),
            incomplete=self._notes.incomplete.lines(),
            unsupported=(*self._karpenter.unsupported, *self._schema.unsupported),
            **general,
        )


def _applied(initial: Apply, timeline: Sequence[AnyAction]) -> list[Apply]:
    return [initial, *(action for action in timeline if isinstance(action, Apply))]
