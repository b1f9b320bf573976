"""Merges the inputs and `--set` into one inventory of objects, and one set of settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sim.inputs import controller, defaults, edits, unapplied
from sim.inputs.diagnostics import Diagnostics, some_of
from sim.inputs.documents import WORKLOADS, Document
from sim.inputs.fields import Field
from sim.inputs.files.placeholders import Variables
from sim.inputs.files.sources import STDIN
from sim.inputs.gathering import Input, InputWalker
from sim.inputs.helm_releases import read_releases
from sim.inputs.inventory import Inventory
from sim.inputs.settings import Settings
from sim.model.errors import InputError


class MergedInput:
    """The objects, Scenarios and settings of all inputs, with `--set` applied and the keys in `without` deleted."""

    def __init__(
        self, inputs: Sequence[Input], changes: Mapping[str, Any], var: Mapping[str, Any], without: Sequence[str] = ()
    ) -> None:
        self.notes = Diagnostics()
        self.variables = Variables(var)
        self.walker = InputWalker(self.notes, self.variables)
        self.inventory = Inventory(self.walker.ec2_responses)
        for document in self.walker.gather(inputs):
            self.inventory.add(document)
        for document in filter(None, map(self.inventory.current.get, without)):
            self.inventory.remove(document)
        self.scenarios = self._read_scenarios(changes)
        self.name = self.scenarios[-1].name or _name_of(inputs)
        self._report_provisioners()
        self._check_unapplied()
        self._refuse_empty(inputs)
        self._ensure_pool()
        for path, value in changes.items():
            if edits.is_about_object(path):
                edits.set_in_objects(self.inventory, path, value)
        self.settings = self._read_settings()

    def listed(self, name: str) -> list[Field]:
        """The entries of one of a Scenario's lists, from every Scenario."""
        return [entry for scenario in self.scenarios for entry in scenario["spec"][name]]

    def _read_scenarios(self, changes: Mapping[str, Any]) -> list[Document]:
        """The Scenario documents in order, or a blank one, with `--set` applied to the last."""
        scenarios = self.inventory.of("Scenario")
        if len(scenarios) > 1:
            self.notes.warnings.add(f"Scenarios are merged in order: {', '.join(s.key for s in scenarios)}")
        scenarios = scenarios or [edits.blank_scenario(self.notes)]
        for path, value in changes.items():
            if not edits.is_about_object(path):
                scenarios[-1] = edits.set_in_scenario(scenarios[-1], path, value)
        for scenario in scenarios:
            scenario.only("apiVersion", "kind", "metadata", "spec")
            scenario["apiVersion"].choice(["karpsim/v1"], "karpsim/v1")
        return scenarios

    def _report_provisioners(self) -> None:
        for provisioner in self.walker.provisioners:
            if not self.inventory.of("NodePool"):
                advice = "convert it to a NodePool with karpenter-convert, or give the NodePools beside it"
                raise provisioner["kind"].error(f"a v1alpha5 Provisioner cannot be simulated: {advice}")
            self.notes.warnings.add("skipped v1alpha5 Provisioners", provisioner.origin.source.name)

    def _check_unapplied(self) -> None:
        for file in self.walker.terraform:
            unapplied.check_terraform(file, self.inventory)
        for kustomization in self.walker.flux_kustomizations:
            unapplied.check_flux_kustomization(kustomization, self.inventory)

    def _refuse_empty(self, inputs: Sequence[Input]) -> None:
        if self.inventory.current or self.walker.traces or any(self.walker.releases) or self.listed("traces"):
            return
        names = some_of([str(given) for given in inputs if not isinstance(given, Mapping)])
        skipped = "".join(f"; {line}" for line in (*self.notes.warnings.lines(), *self.notes.unmodelled.lines())[:3])
        cause = f"there is nothing here that karpsim simulates: give NodePools, workloads, a dump or a trace{skipped}"
        raise InputError(cause, names or None)

    def _ensure_pool(self) -> None:
        on_ec2 = not self.inventory.of("InstanceCatalog")
        if not self.inventory.of("NodePool") and self._needs_nodes(on_ec2=on_ec2):
            classes = [one.key for one in self.inventory.of("EC2NodeClass", "NodeClass")]
            self.inventory.add(defaults.default_pool(self.notes, classes, on_ec2=on_ec2))

    def _needs_nodes(self, *, on_ec2: bool) -> bool:
        if self.walker.traces or self.listed("traces"):
            return True
        if not on_ec2:  # a catalog beside only pods, ReplicaSets and DaemonSets is taken as a whole cluster
            return bool(self.inventory.of(*(kind for kind in WORKLOADS if kind not in ("ReplicaSet", "DaemonSet"))))
        return (
            any(not pod["spec"]["nodeName"] for pod in self.inventory.of("Pod"))
            or any(entry["apply"] for entry in self.listed("timeline"))
            or bool(self.inventory.of(*WORKLOADS))
        )

    def _read_settings(self) -> Settings:
        """Those of Karpenter's Deployment, then of its Helm release, then of each Scenario. The last wins."""
        settings = Settings()
        for scenario in self.scenarios:
            settings.read(scenario["spec"])
        stated = read_releases(self.walker.releases, self._read_deployment(), self.walker.references)
        controller.fill_in(settings, stated)
        return settings

    def _read_deployment(self) -> controller.Stated:
        stated: controller.Stated = {}
        for deployment in self.inventory.of("Deployment"):
            if container := controller.controller_container(deployment):
                stated |= controller.read_controller(deployment, container, self.walker.references)
                if not self.inventory.of("Node"):  # it cannot run on the nodes that it launches
                    self.notes.assumptions.add("Karpenter itself runs outside the simulated nodes", deployment.key)
                    self.inventory.remove(deployment)
        return stated


def _name_of(inputs: Sequence[Input]) -> str:
    paths = [Path(given) for given in inputs if not isinstance(given, Mapping) and str(given) != STDIN]
    stem = paths[0].resolve().name.partition(".")[0] if paths else ""
    return stem or "scenario"
