"""Karpenter's Helm release, as a Flux HelmRelease, an Argo CD Application or plain values files describe it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sim.inputs import controller
from sim.inputs.controller import QUEUE, Stated
from sim.inputs.fields import Field
from sim.inputs.files.sources import Source
from sim.inputs.files.yaml_values import parse_yaml
from sim.inputs.helm_values import absent_values, are_helm_values, is_absent, own_values, read_values
from sim.inputs.recognition import RELEASE_KINDS, report_skipped
from sim.inputs.references import Absent, References
from sim.model.errors import InputError

_SET_WORDS = {"true": True, "false": False, "null": None}


class ChartRelease(NamedTuple):
    """One description of Karpenter's Helm release."""

    place: Field
    layers: list[Field]
    """Its values. A later layer overrides an earlier one."""
    version: Field | None = None
    is_whole: bool = True
    """False for a values file, which may be one of several."""


def may_install_karpenter(value: Field) -> bool:
    kind = value["kind"].text()
    is_release = kind in RELEASE_KINDS and value["apiVersion"].text().startswith(RELEASE_KINDS[kind])
    return is_release and "karpenter" in str(value.value)


def read_releases(inputs: Sequence[Sequence[Field]], deployed: Stated, references: References) -> Stated:
    """`inputs` has the releases and values files of each input. A release replaces all before it, and values add."""
    layers: list[Field] = []
    for releases in _releases_by_input(inputs, references):
        _refuse_conflicts(releases, references)
        for release in releases:
            if release.is_whole:
                version = {path: field for path, field in deployed.items() if path == "karpenter.version"}
                deployed = {QUEUE.path: release.place.holding(None)} | version | _version_of(release)
                layers = release.layers
            else:  # the user has supplied the values that a release refers to
                deployed = {QUEUE.path: release.place.holding(None)} | deployed
                layers = [*itertools.filterfalse(is_absent, layers), *release.layers]
    return deployed | read_values(layers, references)


def _releases_by_input(inputs: Sequence[Sequence[Field]], references: References) -> Iterator[list[ChartRelease]]:
    """A values file that a release lists counts only there, in the order that the release gives."""
    whole = [
        [one for value in values if value["kind"] for one in _described_by(value, references)] for values in inputs
    ]
    listed = {id(layer.value) for releases in whole for release in releases for layer in release.layers}
    for values, releases in zip(inputs, whole, strict=True):
        files = (value for value in values if not value["kind"] and id(value.value) not in listed)
        yield [*releases, *(ChartRelease(file, [file], is_whole=False) for file in files)]


def _described_by(value: Field, references: References) -> list[ChartRelease]:
    if value["kind"].value == "HelmRelease":
        releases = list(_flux_release(value, references))
    else:
        spec = value["spec"]["template"]["spec"] if value["kind"].value == "ApplicationSet" else value["spec"]
        sources = list(spec["sources"]) or [spec["source"]]
        releases = [release for source in sources for release in _argo_release(source, references)]
    if not releases:
        report_skipped(value)
    return releases


def _version_of(release: ChartRelease) -> Stated:
    is_dependency = any(own_values(layer) is not layer for layer in release.layers)  # the version is the outer chart's
    return controller.version_in(release.version) if release.version and not is_dependency else {}


def _refuse_conflicts(releases: list[ChartRelease], references: References) -> None:
    """Within one input there is no order, so nothing says which of two differing values is in force."""
    read = [(release, _version_of(release) | read_values(release.layers, references)) for release in releases]
    for (first, one), (second, other) in itertools.combinations(read, 2):
        paths = one.keys() | other.keys() if first.is_whole and second.is_whole else one.keys() & other.keys()
        for path in sorted(paths):
            if _differ(path, one.get(path, first.place.holding(None)), other.get(path, second.place.holding(None))):
                raise other.get(path, second.place).error(
                    f"Karpenter's setting {path} differs from that in {first.place.origin.source.name}: "
                    "name only the files of one cluster, with the one that overrides last"
                )


def _differ(path: str, *fields: Field) -> bool:
    return len({str(controller.typed(path, f).value) for f in fields if not isinstance(f.value, Absent)}) > 1


def _if_karpenter(place: Field, chart: str, version: Field, layers: list[Field]) -> Iterator[ChartRelease]:
    """A chart of another name, such as a team's own wrapper, is recognised by its values."""
    if chart.rstrip("/").rpartition("/")[2] == "karpenter":
        yield ChartRelease(place, layers, version)
    elif (not chart or "karpenter" in chart) and any(
        are_helm_values(layer) and not is_absent(layer) for layer in layers
    ):
        yield ChartRelease(place, layers)


def _flux_release(release: Field, references: References) -> Iterator[ChartRelease]:
    """Inline values override `valuesFrom`, but an entry with a `targetPath` overrides both."""
    spec, namespace = release["spec"], release["metadata"]["namespace"].text()
    chart = spec["chart"]["spec"]["chart"].text()
    version = spec["chart"]["spec"]["version"]
    if reference := spec["chartRef"]:
        chart = reference["name"].text()
        if repository := references.find(reference["kind"].text(), chart, reference["namespace"].text(namespace)):
            chart, version = repository["spec"]["url"].text(), repository["spec"]["ref"]["tag"]
    if "karpenter" in chart:
        _refuse_settings_in(spec["postRenderers"])
    entries = list(spec["valuesFrom"])
    under = [_flux_values(entry, references, namespace) for entry in entries if not entry["targetPath"]]
    over = [_flux_values(entry, references, namespace) for entry in entries if entry["targetPath"]]
    return _if_karpenter(release, chart, version, [*under, spec["values"], *over])


def _flux_values(entry: Field, references: References, namespace: str) -> Field:
    kind = entry["kind"].text()
    name = entry["name"].text()
    key = entry["valuesKey"].text("values.yaml")
    text = (references.data(kind, name, namespace) or {}).get(key)
    what = f"the key {key} of {kind} {name}"
    if path := entry["targetPath"].text():
        return _at_path(entry, path, Absent(entry, what) if text is None else _as_helm_sets(text.value))
    return absent_values(entry, what) if text is None else _embedded_values(text)


def _argo_release(source: Field, references: References) -> Iterator[ChartRelease]:
    """Parameters override inline values, which override `valueFiles`."""
    helm, layers = source["helm"], []
    for entry in helm["valueFiles"]:
        file = references.file(entry.text(), are_helm_values)
        layers.append(absent_values(entry, f"the values file {entry.text()}") if file is None else file)
    layers.append(helm["valuesObject"] or _embedded_values(helm["values"]))
    for parameter in helm["parameters"]:
        if "controller.env[" in parameter["name"].text():
            _refuse_settings_in(parameter)
        value = parameter["value"].value if parameter["forceString"].flag() else _as_helm_sets(parameter["value"].value)
        layers.append(_at_path(parameter, parameter["name"].text(), value))
    repository = source["repoURL"].text()
    chart = source["chart"].text(repository if repository.startswith("oci://") else "")
    return _if_karpenter(source, chart, source["targetRevision"], layers)


def _refuse_settings_in(field: Field) -> None:
    if controller.names_a_setting(field.value):
        raise field.error("karpsim cannot read Karpenter's settings from here: move them to `settings` in the values")


def _embedded_values(text: Field) -> Field:
    if not isinstance(text.value, str):
        return text
    try:
        return text.holding(
            next(iter(parse_yaml(Source(text.origin.source.name, text.notes, text.value.encode()))), None)
        )
    except InputError as error:
        raise text.error(error.cause) from None


def _as_helm_sets(value: Any) -> Any:
    """`helm --set` makes booleans and whole numbers, and leaves all else as text, 0.0 included."""
    if not isinstance(value, str):
        return value
    return int(value) if re.fullmatch(r"0|[1-9][0-9]{0,17}", value) else _SET_WORDS.get(value.lower(), value)


def _at_path(place: Field, path: str, value: Any) -> Field:
    for key in reversed(path.split(".")):
        value = {key: value}
    return place.holding(value)
