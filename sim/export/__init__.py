"""From the model back to Kubernetes manifests: the inverse of `sim.inputs`.

The model holds no images, commands or user data, so each container is a pause container with the right requests.
"""

from sim.export.fields import Manifest
from sim.export.objects import manifest_of, manifests_of
from sim.export.scenario import catalog_manifest, scenario_manifest, settings_of
from sim.export.shapes import priority_classes
from sim.export.state import state_manifests
from sim.export.text import as_yaml
from sim.export.timeline import with_timeline

__all__ = [
    "Manifest",
    "as_yaml",
    "catalog_manifest",
    "manifest_of",
    "manifests_of",
    "priority_classes",
    "scenario_manifest",
    "settings_of",
    "state_manifests",
    "with_timeline",
]
