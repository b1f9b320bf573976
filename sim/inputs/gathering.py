"""Opens the inputs in order: files, folders, shipped scenarios, dicts, and whatever a Scenario includes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from sim import shipped
from sim.inputs.controller import helm_values
from sim.inputs.diagnostics import Diagnostics, suggestion
from sim.inputs.documents import KINDS, Document, scale_target
from sim.inputs.fields import Field, Origin
from sim.inputs.files.placeholders import Variables
from sim.inputs.files.sources import STDIN, Source, exists
from sim.inputs.files.streams import Stream, files_in
from sim.inputs.inventory import without_duplicates
from sim.inputs.limits import INCLUDES
from sim.inputs.parsing import opened, parse
from sim.inputs.traces.formats import format_of
from sim.model.errors import InputError

Input = str | os.PathLike[str] | Mapping[str, Any]

_DRA = "dynamic resource allocation"
_UNMODELLED_KINDS = {
    "NodeOverlay": "NodeOverlay",
    "CapacityBuffer": "capacity buffers",
    **dict.fromkeys(("ResourceClaim", "ResourceClaimTemplate", "ResourceSlice", "DeviceClass"), _DRA),
    "LimitRange": "default requests from a LimitRange",
    "ResourceQuota": "resource quotas",
    "VerticalPodAutoscaler": "vertical autoscaling",
    **dict.fromkeys(("ScaledObject", "ScaledJob"), "KEDA autoscaling"),
    **dict.fromkeys(
        (
            "Rollout",
            "ReplicationController",
            "SparkApplication",
            "Prometheus",
            "Alertmanager",
            "Workflow",
            "RayCluster",
        ),
        "the pods that other controllers would create",
    ),
}


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped.folder("scenarios").glob("*.yaml"))}


class InputWalker:
    """Gives the objects of known kinds, and sets aside or reports all else."""

    def __init__(self, notes: Diagnostics, variables: Variables) -> None:
        self.traces: list[Stream] = []
        self.scaled_by_keda: set[str] = set()
        self.helm_values: list[Field] = []
        self.provisioners: list[Field] = []
        self._notes = notes
        self._variables = variables
        self._including: list[str] = []
        self._includes = 0

    def gather(self, inputs: Iterable[Input]) -> Iterator[Document]:
        for position, given in enumerate(inputs, start=1):
            yield from self._input(given, position)

    def _input(self, given: Input, position: int) -> list[Document]:
        if isinstance(given, Mapping):
            return self._documents(self._dict(given, f"<input {position}>"))
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"input {position} must be a path, the name of a shipped scenario, or a dict")
        path = Path(given)
        if str(given) == STDIN or (str(given) and exists(path)):
            return self._path(path)
        scenarios = shipped_scenarios()
        if str(given) not in scenarios:
            raise InputError(f"no such file, folder or shipped scenario{suggestion(str(given), scenarios)}", str(given))
        return self._path(scenarios[str(given)])

    def named(self, entry: Field) -> list[Document]:
        """The objects of an entry of `include` or `apply`, which is a path or an object."""
        if isinstance(entry.value, dict):
            values = opened(entry.value, Origin(entry.origin.source, entry.origin.steps + entry.steps))
            return self._documents(_requiring_objects(list(values)))
        return self._path(entry.existing_path())

    def _dict(self, value: Mapping[str, Any], name: str) -> list[Field]:
        try:
            source = Source(name, self._notes, msgspec.json.encode(dict(value)))
        except (TypeError, ValueError, RecursionError):
            raise InputError("holds something that JSON cannot", name) from None
        copy = msgspec.json.decode(self._variables.fill(source).data)
        return _requiring_objects(list(opened(copy, Origin(replace(source, data=b"")))))

    def _path(self, path: Path) -> list[Document]:
        if str(path) == STDIN or not path.is_dir():
            return self._documents(self._file(path, in_folder=False))
        values = [value for file in files_in(path) for value in self._file(file, in_folder=True)]
        return self._documents(_without_patches(values))

    def _file(self, path: Path, *, in_folder: bool) -> list[Field]:
        stream = Stream(path, self._notes)
        if format_of(stream):
            self.traces.append(stream)
            return []
        source = stream.source()
        if not source.data.strip() and not in_folder:
            raise source.error("is empty")
        values = list(parse(self._variables.fill(source), in_folder=in_folder))
        if not values and not in_folder:
            self._notes.warnings.add("there are no objects in", source.name)
        return values if in_folder else _requiring_objects(values)

    def _documents(self, values: Iterable[Field]) -> list[Document]:
        documents = without_duplicates(filter(None, map(self._recognised, values)))
        return [part for document in documents for part in (*self._included(document), document)]

    def _included(self, document: Document) -> Iterator[Document]:
        if document.kind != "Scenario":
            return
        self._including.append(os.path.realpath(document.origin.source.name))
        for entry in document["spec"]["include"]:
            self._includes += 1
            if self._includes > INCLUDES.most:
                raise entry.error(INCLUDES.exceeded)
            if len(set(self._including)) < len(self._including):
                raise entry.error("this Scenario includes itself, directly or through a folder or another Scenario")
            yield from self.named(entry)
        self._including.pop()

    def _recognised(self, value: Field) -> Document | None:
        if not _has_kind(value):
            if values := helm_values(value):
                self.helm_values.append(values)
            else:
                self._notes.warnings.add("skipped what is not a Kubernetes object, in", value.origin.source.name)
            return None
        kind, version = value["kind"].text(), value["apiVersion"].text()
        group = version.rpartition("/")[0]
        if kind in KINDS and ("." not in group or group in KINDS[kind].groups):
            return Document(value.value, value.origin)
        self._set_aside(value, kind, group)
        return None

    def _set_aside(self, value: Field, kind: str, group: str) -> None:
        if kind == "ScaledObject":
            self.scaled_by_keda.add(scale_target(value))
        if kind == "Provisioner":
            self.provisioners.append(value)
        elif kind in _UNMODELLED_KINDS:
            names = [value["metadata"][part].text() for part in ("namespace", "name")]
            self._notes.unmodelled.add(_UNMODELLED_KINDS[kind], "/".join(filter(None, [kind.lower(), *names])))
        elif kind == "Kustomization":
            advice = "kustomizations are not applied (pipe `kustomize build` into karpsim for that)"
            self._notes.warnings.add(advice, value.origin.source.name)
        elif group == "karpsim" or kind.lower() in map(str.lower, KINDS.keys() - {kind}):
            raise value["kind"].error(f"unknown kind{suggestion(kind, KINDS)}")
        else:
            self._notes.warnings.add("skipped kinds that karpsim does not read", kind)


def _has_kind(value: Field) -> bool:
    return isinstance(value.value, dict) and bool(value.value.get("kind"))


def _requiring_objects(values: list[Field]) -> list[Field]:
    """A folder may hold anything, but a file or a dict that the user names must hold something that karpsim reads."""
    for value in values:
        if not _has_kind(value) and isinstance(value.value, dict) and {"apiVersion", "metadata"} <= value.value.keys():
            raise value["kind"].error("is required")
    if values and not any(_has_kind(value) or helm_values(value) for value in values):
        advice = "a table needs a header with start and cpu, or `columns` in a Scenario"
        cause = f"not Kubernetes objects, Karpenter's Helm values, or a known trace format ({advice})"
        raise values[0].holding(None).error(cause)
    return values


def _without_patches(values: list[Field]) -> list[Field]:
    """A kustomization's patches look like objects, but are only parts of them."""
    patches = set()
    for value in values:
        if _has_kind(value) and value.value["kind"] == "Kustomization":
            entries = [*value["patchesStrategicMerge"], *(patch["path"] for patch in value["patches"])]
            patches |= {os.path.normpath(value.origin.source.folder / entry.text()) for entry in entries if entry}
    kept = []
    for value in values:
        if patches and os.path.normpath(value.origin.source.name) in patches:
            value.notes.warnings.add("skipped the patches of a kustomization", value.origin.source.name)
        else:
            kept.append(value)
    return kept
