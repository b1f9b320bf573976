"""The ConfigMaps, Secrets and other objects that Karpenter's settings may refer to. None of them is stored."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sim.inputs.fields import Field

REFERENCED_KINDS = ("ConfigMap", "Secret", "OCIRepository")


@dataclass(frozen=True)
class Absent:
    """Stands for the value of a setting that comes from something which the input does not hold."""

    reference: Field
    what: str


class References:
    """The objects and plain YAML files of the input that a setting may come from."""

    def __init__(self) -> None:
        self._objects: list[tuple[int, Field]] = []
        self.files: list[Field] = []
        """Mappings that are not Kubernetes objects."""

    def add(self, value: Field, input_number: int) -> None:
        self._objects.append((input_number, value))

    def find(self, kind: str, name: str, namespace: str) -> Field | None:
        """That of the last input which has one. An object with no namespace may be applied to any."""
        found = [(number, one) for number, one in self._objects if _is_named(one, kind, name, namespace)]
        if not found:
            return None
        number, last = found[-1]
        for other in (other for its_number, other in found if its_number == number and other.value != last.value):
            cause = f"{kind} {name} is given differently in {other.origin.source.name}: give only one of the two"
            raise last["metadata"].error(cause)
        return last

    def data(self, kind: str, name: str, namespace: str) -> dict[str, Field] | None:
        """The entries of a ConfigMap or a Secret. None if it is not in the input, or if SOPS has encrypted it."""
        found = self.find(kind, name, namespace)
        if found is None or found["sops"]:
            return None
        if kind == "ConfigMap":
            return dict(found["data"].entries())
        return {key: _decoded(field) for key, field in found["data"].entries()} | dict(found["stringData"].entries())

    def file(self, path: str, is_likely: Callable[[Field], bool]) -> Field | None:
        """The file whose path ends most like this one, which is relative to a repository that we do not know."""
        wanted = Path(path).parts[::-1]

        def shared_parts(file: Field) -> int:
            pairs = list(zip(wanted, Path(file.origin.source.name).absolute().parts[::-1], strict=False))
            return next((index for index, (one, other) in enumerate(pairs) if one != other), len(pairs))

        # Many charts have a values.yaml, so the name alone is enough only for a file that is evidently Karpenter's.
        alike = [file for file in reversed(self.files) if shared_parts(file) >= (1 if is_likely(file) else 2)]
        return max(alike, key=shared_parts, default=None)


def _is_named(value: Field, kind: str, name: str, namespace: str) -> bool:
    metadata = value["metadata"]
    if value["kind"].value != kind or metadata["name"].value != name:
        return False
    return not namespace or metadata["namespace"].value in (None, namespace)


def _decoded(field: Field) -> Field:
    try:
        return field.holding(base64.b64decode(field.text()).decode(errors="replace"))
    except ValueError:
        raise field.error("is not valid base64") from None
