"""What a release's CRDs and options lack, and what becomes of an input that uses it."""

import copy
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from msgspec.structs import replace

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.model import labels
from sim.model.behavior import LABEL_SETTINGS, was_restricted
from sim.model.pools import NodePool
from sim.model.releases import CHANGE_OF, Release
from sim.model.scenario import KarpenterSettings, Unsupported
from sim.model.timeline import AnyObject

_KINDS = {"NodeOverlay": "1.7", "CapacityBuffer": "1.14"}
_FIELDS = {
    "NodePool": {"replicas": "1.8"},
    "EC2NodeClass": {
        "capacityReservationSelectorTerms": "1.3",
        "capacityReservationSelectorTerms.instanceMatchCriteria": "1.8",
        "blockDeviceMappings.ebs.volumeInitializationRate": "1.5",
        "ipPrefixCount": "1.8",
        "placementGroupSelector": "1.11",
        "networkInterfaces": "1.11",
        "cpuOptions": "1.13",
        "connectionTracking": "1.13",
    },
}
"""Fields of `spec`, and the first release with each. The API server drops a field that a CRD does not have."""
_KUBERNETES_LABELS = (
    *(labels.ZONE, labels.INSTANCE_TYPE, labels.REGION, labels.ARCH, labels.OS),
    *labels.ALIASES,
)
"""Those that a NodePool could use even before 1.9."""

Use = tuple[Field, str, str]
"""A field, what it uses, and the first release with that."""


def _at(field: Field, path: str) -> Iterator[Field]:
    """The fields at a dotted path, in every entry of each list on the way."""
    name, _, rest = path.partition(".")
    for entry in field if isinstance(field.value, list) else (field,):
        yield from _at(entry[name], rest) if rest else (entry[name],)


class ReleaseSchema:
    """Plays the API server with the CRDs of one release. `settings` changes as the timeline upgrades Karpenter."""

    def __init__(self, settings: KarpenterSettings) -> None:
        self.settings = settings
        self.unsupported: dict[Unsupported, None] = {}
        self.altered: dict[str, None] = {}
        """The keys of the objects that this release did not take as they were written."""
        self._rejected: set[str] = set()

    def admit(self, document: Document) -> Document:
        """The document without the fields that the release lacks. If it is refused whole, `admitted` leaves it out."""
        if document.kind not in _KINDS and document.kind not in _FIELDS:
            return document
        self._rejected.discard(document.key)
        for use in filter(self._lacks, self._validated_uses(document)):
            self._note(document, use, rejected=True)
            self._rejected.add(document.key)
        release = Release.of(self.settings.version)
        fields = [(path, since) for path, since in _FIELDS.get(document.kind, {}).items() if not release.has(since)]
        uses = ((found, f"spec.{path}", since) for path, since in fields for found in _at(document["spec"], path))
        dropped = [use for use in uses if use[0].given]
        lacks_default = document.kind == "NodePool" and not self.settings.behavior.defaults_disruption_block
        if not dropped and not (lacks_default and not document["spec"]["disruption"].given):
            return document
        value: dict[str, Any] = copy.deepcopy(document.value)
        for use in dropped:
            self._note(document, use, rejected=False)
        for field, _, _ in reversed(dropped):  # a field within another goes first
            *parents, last = field.steps[len(document["spec"].steps) :]
            del reduce(getitem, parents, value["spec"])[last]
        if lacks_default and not document["spec"]["disruption"].given:
            self.altered[document.key] = None
            value["spec"] = (value.get("spec") or {}) | {"disruption": {"consolidateAfter": "Never", "budgets": []}}
        return document.changed(value)

    def admitted(self, objects: Iterable[AnyObject]) -> Iterator[AnyObject]:
        for found in objects:
            if isinstance(found, NodePool) and f"ec2nodeclass/{found.node_class}" in self._rejected:
                found = replace(found, class_missing=True)
            if found.key not in self._rejected:
                yield found

    def _lacks(self, use: Use) -> bool:
        return not Release.of(self.settings.version).has(use[2])

    def _note(self, document: Document, use: Use, *, rejected: bool) -> None:
        field, what, since = use
        path = ".".join(step for step in field.steps if isinstance(step, str))
        self.unsupported[Unsupported(document.key, path, what, self.settings.version, since, rejected)] = None
        self.altered[document.key] = None

    def _validated_uses(self, document: Document) -> Iterator[Use]:
        """The values that fail a CRD's validation in some release."""
        spec = document["spec"]
        if document.kind in _KINDS:
            yield document["kind"], f"the kind {document.kind}", _KINDS[document.kind]
        elif document.kind == "NodePool":
            yield from self._of_pool(spec)
        else:
            for term in spec["amiSelectorTerms"]:
                if term["ssmParameter"].given:
                    yield term["ssmParameter"], "ssmParameter", "1.4"
                if str(term["alias"].value).startswith("windows2025"):
                    yield term["alias"], "Windows 2025", "1.9"

    def _of_pool(self, spec: Field) -> Iterator[Use]:
        if (policy := spec["disruption"]["consolidationPolicy"]).value == "Balanced":
            yield policy, "consolidationPolicy: Balanced", "1.14"
        requirements = spec["template"]["spec"]["requirements"]
        own = spec["template"]["metadata"]["labels"]
        for operator in (one["operator"] for one in requirements):
            if operator.value in ("Gte", "Lte"):
                yield operator, f"the operator {operator.value}", "1.9"
        keys = [*((one["key"], str(one["key"].value)) for one in requirements), *((own, key) for key in own.mapping())]
        behavior = self.settings.behavior
        for field, key in keys:
            if key in behavior.unknown_labels:
                yield field, f"the label {key}", CHANGE_OF[LABEL_SETTINGS[key]].first_release
            elif not behavior.accepts_kubernetes_labels and was_restricted(key) and key not in _KUBERNETES_LABELS:
                yield field, f"the label {key} in a NodePool", "1.9"
