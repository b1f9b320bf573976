"""Manifests as YAML that Kubernetes reads as we mean it."""

from collections.abc import Iterable, Iterator

import yaml

from sim.analysis.manifests.fields import Manifest
from sim.inputs.files.yaml_values import scalar


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, _: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        """PyYAML would leave `y` and `1e3` bare, which Kubernetes takes for a boolean and a number."""
        node: yaml.Node = self.represent_scalar("tag:yaml.org,2002:str", text, None if scalar(text) == text else "'")
        return node


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(manifests: Iterable[Manifest]) -> Iterator[str]:
    """A document at a time. It is all ASCII, so no name can pose as an escape sequence on a terminal."""
    for manifest in manifests:
        yield yaml.dump(manifest, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=120)
