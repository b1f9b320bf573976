"""Opens the inputs in order: files, folders, shipped scenarios, dicts, and whatever a Scenario includes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from sim import shipped
from sim.inputs import kustomize, recognition
from sim.inputs.diagnostics import Diagnostics, suggestion
from sim.inputs.documents import Document
from sim.inputs.ec2_responses import Ec2Responses, is_ec2_response
from sim.inputs.fields import Field, Origin
from sim.inputs.files import json_values, yaml_values
from sim.inputs.files.json_values import is_json
from sim.inputs.files.placeholders import Variables
from sim.inputs.files.sources import STDIN, Source, exists
from sim.inputs.files.streams import Stream
from sim.inputs.folders import TEMPLATE_SUFFIXES, files_in
from sim.inputs.helm_releases import may_install_karpenter
from sim.inputs.helm_values import are_helm_values
from sim.inputs.inventory import without_duplicates
from sim.inputs.limits import FILE_MIB, INCLUDES, VALUES
from sim.inputs.parsing import declared_kinds, opened, parse, seems_to_matter
from sim.inputs.recognition import has_kind
from sim.inputs.references import REFERENCED_KINDS, References
from sim.inputs.traces.formats import format_of
from sim.inputs.traces.formats.prometheus.downloads import refuse_failed_downloads, seems_failed
from sim.model.errors import InputError
from sim.model.units import MIB

Input = str | os.PathLike[str] | Mapping[str, Any]

_OWN_KINDS = ("Scenario", "InstanceCatalog")


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped.folder("scenarios").glob("*.yaml"))}


class InputWalker:
    """Reads the inputs. It yields the objects of modelled kinds, and sets aside or reports everything else."""

    def __init__(self, notes: Diagnostics, variables: Variables) -> None:
        self.traces: list[Stream] = []
        self.releases: list[list[Field]] = []
        """For each input, the Helm releases and values files that may be Karpenter's."""
        self.references = References()
        self.ec2_responses = Ec2Responses()
        self.provisioners: list[Field] = []
        self.flux_kustomizations: list[Field] = []
        self.terraform: list[Source] = []
        self._notes = notes
        self._variables = variables
        self._including: list[str] = []
        self._includes = 0
        self._bytes = 0
        self._values = 0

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
        if path.name in kustomize.FILE_NAMES:
            return self._documents(kustomize.Kustomization(path, self._notes).render(self._variables))
        if str(path) != STDIN and path.is_dir():
            return self._documents(self._folder(path))
        return self._documents(self._file(Stream(path, self._notes), in_folder=False))

    def _folder(self, folder: Path) -> Iterator[Field]:
        """What its kustomizations render, and then the files that they do not use."""
        files = files_in(folder, also=(*TEMPLATE_SUFFIXES, ".tf", "kustomization"))
        kustomized = {file.parent for file in files if file.name in kustomize.FILE_NAMES}
        used: set[Path] = set()
        failed: list[Stream] = []
        for kustomization in kustomize.outermost(files, self._notes):
            yield from kustomization.render(self._variables)
            used |= kustomization.used
        for file in (file for file in files if file.resolve() not in used):
            stream = Stream(file, self._notes)
            if seems_failed(stream):
                failed.append(stream)
            if file.name in kustomize.FILE_NAMES:
                self._notes.warnings.add("left out kustomizations that no other one uses", stream.name)
            elif file.suffix.lower() == ".tf":
                self.terraform.append(self._counted(stream.source()))
            elif not kustomized.isdisjoint(file.parents):
                yield from self._unlisted_file(stream)
            elif file.suffix.lower() not in TEMPLATE_SUFFIXES or seems_to_matter(stream.source().data):
                yield from self._file(stream, in_folder=True)
        refuse_failed_downloads([*failed, *self.traces])

    def _unlisted_file(self, stream: Stream) -> list[Field]:
        """Kustomize would not apply this file. It still counts if it is a trace, Helm values or karpsim's own."""
        kinds = set() if format_of(stream) else declared_kinds(stream.source().data)
        if not kinds or not kinds.isdisjoint(_OWN_KINDS):
            return self._file(stream, in_folder=True)
        self._notes.warnings.add("left out files that their folder's kustomization does not list", stream.name)
        return []

    def _file(self, stream: Stream, *, in_folder: bool) -> list[Field]:
        if format_of(stream):
            self.traces.append(stream)
            return []
        source = self._counted(stream.source())
        if not source.data.strip() and not in_folder:
            raise source.error("is empty")
        values = list(parse(self._variables.fill(source), in_folder=in_folder))
        if not values and not in_folder:
            self._notes.warnings.add("there are no objects in", source.name)
        return values if in_folder else _requiring_objects(values)

    def _counted(self, source: Source) -> Source:
        """All manifests are in memory at once, so the limits on one file also hold for them together."""
        self._bytes += len(source.data)
        self._values += source.count(json_values.VALUE_MARKS if is_json(source.data) else yaml_values.VALUE_MARKS)
        if self._bytes > FILE_MIB.most * MIB:
            raise source.error(FILE_MIB.exceeded)
        if self._values > VALUES.most:
            raise source.error(VALUES.exceeded)
        return source

    def _documents(self, values: Iterable[Field]) -> list[Document]:
        self.releases.append([])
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
        if is_ec2_response(value):
            self.ec2_responses.add(value)
        elif not has_kind(value):
            self._set_aside_plain(value)
        elif recognition.is_modelled(value):
            return Document(value.value, value.origin)
        else:
            self._set_aside_object(value)
        return None

    def _set_aside_plain(self, value: Field) -> None:
        recognition.refuse_lost_kind(value)
        if isinstance(value.value, dict):
            self.references.files.append(value)
        if are_helm_values(value):
            self.releases[-1].append(value)
        else:
            self._notes.warnings.add("skipped what is not a Kubernetes object, in", value.origin.source.name)

    def _set_aside_object(self, value: Field) -> None:
        kind = value["kind"].text()
        if kind in REFERENCED_KINDS:
            self.references.add(value, input_number=len(self.releases))
        elif kind == "Provisioner":
            self.provisioners.append(value)
        elif kind == "Kustomization":
            self.flux_kustomizations.append(_requiring_flux(value))
        elif may_install_karpenter(value):
            self.releases[-1].append(value)
        else:
            recognition.report_skipped(value)


def _requiring_flux(value: Field) -> Field:
    """A Kustomization that is not a folder's kustomization file must be Flux's."""
    if not value["apiVersion"].text().startswith("kustomize.toolkit.fluxcd.io"):
        raise value["kind"].error("kustomize renders only a file named kustomization.yaml: give the folder that has it")
    return value


def _requiring_objects(values: list[Field]) -> list[Field]:
    """A folder may hold anything, but a file or a dict that the user names must hold something that karpsim reads."""
    if values and not any(has_kind(value) or are_helm_values(value) or is_ec2_response(value) for value in values):
        for value in values:
            recognition.refuse_lost_kind(value)
        advice = "a table needs a header with start and cpu, or `columns` in a Scenario"
        cause = f"not Kubernetes objects, Karpenter's Helm values, or a known trace format ({advice})"
        raise values[0].holding(None).error(cause)
    return values
