"""Manifests as YAML that Kubernetes reads as we mean it."""

from collections.abc import Iterable, Iterator

from sim.export.fields import Manifest
from sim.inputs.files.yaml_text import dump_yaml


def as_yaml(manifests: Iterable[Manifest]) -> Iterator[str]:
    """A document at a time."""
    return (f"---\n{dump_yaml(manifest)}" for manifest in manifests)
