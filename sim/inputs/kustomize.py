"""Renders kustomizations with the user's own `kustomize` or `kubectl`, without plugins and without the network."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sim import guard
from sim.inputs.diagnostics import Diagnostics
from sim.inputs.fields import Field, Origin
from sim.inputs.files.placeholders import Variables
from sim.inputs.files.sources import Source, exists
from sim.inputs.files.streams import Stream
from sim.inputs.files.yaml_values import parse_yaml
from sim.inputs.parsing import parse
from sim.model.errors import InputError

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_RESOURCE_LISTS = ("resources", "bases", "components")
_PLUGIN_LISTS = ("generators", "transformers", "validators")
_PATH_FIELDS = frozenset(
    {*_RESOURCE_LISTS, *_PLUGIN_LISTS, "path", "paths", "targetFilePath", "files", "envs", "env", "crds"}
    | {"configurations", "patchesStrategicMerge"}
)
_REMOTE = re.compile(r"[a-z][a-z0-9+]*://|git::|[\w.-]+@[\w.-]+[:/]|github\.com[:/]", re.IGNORECASE)
_ORIGIN = "config.kubernetes.io/origin"
_ORIGIN_PATH = re.compile(r"^(?:path|configuredIn): (.*)", re.MULTILINE)
_QUOTED_CONTENT = re.compile(r"`[^`]*`|\{.*\}|\[.*\]", re.DOTALL)
"""Where kustomize's errors repeat a patch or an object, which may hold a secret."""
_TIMEOUT_SECONDS = 120


class Kustomization:
    """A kustomization file, with every local file and folder that it uses, directly or through other kustomizations."""

    def __init__(self, file: Path, notes: Diagnostics) -> None:
        self.file = file
        self.folder = file.parent
        self._notes = notes
        self._spec = _read(file, notes)
        self._faults: list[InputError] = []
        self._manifests: list[Path] = []
        self.used: set[Path] = {file.resolve()}
        """Resolved paths."""
        self._follow(self._spec)

    @property
    def is_component(self) -> bool:
        return bool(self._spec["kind"].value == "Component")

    def render(self, variables: Variables) -> list[Field]:
        """The objects. Placeholders are filled after the build, as Flux does it."""
        if self._faults:
            raise self._faults[0]
        for path in self.used:
            guard.declare(path, "read")
        with tempfile.TemporaryDirectory() as scratch:
            wrapper = Path(scratch).resolve()
            source = Source(f"{self.file} (as rendered)", self._notes, self._build(wrapper), self.folder)
            return [self._traced(value, wrapper) for value in parse(variables.fill(source), in_folder=False)]

    def _follow(self, spec: Field, *, has_plugins: bool = False) -> None:
        """`has_plugins` says that its resources are the configs of generators or transformers."""
        for inline in (entry for name in _PLUGIN_LISTS for entry in spec[name] if _is_inline(entry.text())):
            self._check_plugins(replace(spec.origin.source, data=inline.text().encode()), inline)
        for name, entry in _path_entries(spec):
            path = spec.origin.source.folder / _path_in(name, entry)
            if _is_remote(name, entry):
                self._refuse_remote(entry)
            elif not exists(path):
                advice = "restore it, or name the manifests themselves in place of the folder"
                self._faults.append(entry.error(f"there is no {os.path.normpath(path)}: {advice}"))
            elif path.resolve() not in self.used:
                self._use(self._shown(path), name, has_plugins=has_plugins or name in _PLUGIN_LISTS)

    def _use(self, path: Path, name: str, *, has_plugins: bool) -> None:
        self.used.add(path.resolve())
        if path.is_dir():
            if file := next(filter(exists, (path / name for name in FILE_NAMES)), None):
                self.used.add(file.resolve())
                self._follow(_read(file, self._notes), has_plugins=has_plugins)
        elif has_plugins and name in (*_RESOURCE_LISTS, *_PLUGIN_LISTS):
            self._check_plugins(Stream(path, self._notes).source())
        elif name in _RESOURCE_LISTS:
            self._manifests.append(path)

    def _check_plugins(self, configs: Source, inline: Field | None = None) -> None:
        """Kustomize's built-in generators and transformers load the paths in their configs, remote ones included."""
        for index, config in enumerate(parse_yaml(configs)):
            for name, entry in _path_entries(Field(config, Origin(configs, (index,)))):
                if _is_remote(name, entry):
                    self._refuse_remote(inline or entry)

    def _refuse_remote(self, entry: Field) -> None:
        self._faults.append(entry.error(f"is remote, and karpsim fetches nothing: {self._pipe_advice()}"))

    def _build(self, wrapper: Path) -> bytes:
        """Builds through a kustomization of our own, which asks kustomize to mark each object with its file."""
        resource = os.path.relpath(self.folder.resolve(), wrapper)
        outer = {"resources": [resource], "buildMetadata": ["originAnnotations"]}
        (wrapper / FILE_NAMES[0]).write_text(json.dumps(outer))
        # Plugins and Helm are off unless a flag turns them on. Files outside the folder are allowed, as in Flux.
        command = [*self._program(), "--load-restrictor", "LoadRestrictionsNone", str(wrapper)]
        environment = os.environ | {"GIT_ALLOW_PROTOCOL": "none"}
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=_TIMEOUT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"kustomize could not be run: {error}", str(self.file)) from None
        if done.returncode:
            raise self._failure(done.stderr.decode(errors="replace"))
        return done.stdout

    def _program(self) -> list[str]:
        for name, verb in (("kustomize", "build"), ("kubectl", "kustomize")):
            if program := shutil.which(name):
                return [program, verb]
        cause = "a kustomization must be rendered, and neither kustomize nor kubectl is on PATH: install one of them"
        raise InputError(cause, str(self.file))

    def _failure(self, stderr: str) -> InputError:
        for path in self._manifests:  # raises if one is broken, with a line number that kustomize does not give
            list(parse(Stream(path, self._notes).source(), in_folder=False))
        message = _QUOTED_CONTENT.sub("...", stderr[max(0, stderr.lower().find("error: ")) :])
        reason = " ".join(re.split(r"(?i)^error: |accumulation of path '[^']*': ", message)[-1].split())
        if "--enable-helm" in stderr or "plugin" in reason:
            cause = f"it needs Helm or a plugin, which karpsim does not run: {self._pipe_advice('--enable-helm ')}"
            return InputError(cause, str(self.file))
        return InputError(f"kustomize cannot build it: {reason}", str(self.file))

    def _shown(self, path: Path) -> Path:
        """The path for messages, which is relative if the user's was."""
        return path.resolve() if self.file.is_absolute() else Path(os.path.relpath(path.resolve()))

    def _pipe_advice(self, flags: str = "") -> str:
        return f"render it yourself, as in `kustomize build {flags}{self.folder} | karpsim run -`"

    def _traced(self, value: Field, wrapper: Path) -> Field:
        """The object, placed in the file that it came from. It has no line, as patches may have changed any field."""
        mark = _ORIGIN_PATH.search(value["metadata"]["annotations"].mapping().pop(_ORIGIN, ""))
        path = self._shown(wrapper / mark[1].strip("'\"")) if mark else self.file
        name = f"{path} (as {self.file} renders it)"
        return Field(value.value, Origin(replace(value.origin.source, name=name, data=b"", folder=path.parent)))


def outermost(files: Sequence[Path], notes: Diagnostics) -> list[Kustomization]:
    """The kustomizations among these files that are not inside another's folder, and not a part of another."""
    found = [file for file in files if file.name in FILE_NAMES]
    folders = {file.parent for file in found}
    tops = [Kustomization(file, notes) for file in found if folders.isdisjoint(file.parent.parents)]
    tops = [one for one in tops if not one.is_component]
    return [one for one in tops if not any(one.file.resolve() in other.used for other in tops if other is not one)]


def _read(file: Path, notes: Diagnostics) -> Field:
    source = Stream(file, notes).source()
    return Field(next(iter(parse_yaml(source)), None), Origin(source, (0,)))


def _path_entries(field: Field, name: str = "") -> Iterator[tuple[str, Field]]:
    """Each text that names a file or a folder, with the field that holds it. Others may hold a patch written inline."""
    if isinstance(field.value, dict):
        for key, child in field.entries():
            if not key.lower().endswith(("labels", "annotations", "fields", "fieldspecs", "valuesinline", "pairs")):
                yield from _path_entries(child, key)
    elif isinstance(field.value, list):
        for item in field:
            yield from _path_entries(item, name)
    elif name in _PATH_FIELDS and isinstance(field.value, str) and not _is_inline(field.value):
        yield name, field


def _is_inline(text: str) -> bool:
    return ("\n" in text or ": " in text) and not _REMOTE.match(text)


def _path_in(name: str, entry: Field) -> str:
    """A generator's file may be given as KEY=PATH."""
    return entry.text().split("=", 1)[-1] if name == "files" else entry.text()


def _is_remote(name: str, entry: Field) -> bool:
    return bool(_REMOTE.match(entry.text()) or _REMOTE.match(_path_in(name, entry)))
