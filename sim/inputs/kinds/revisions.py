"""Hashes that tell whether a spec has changed. A manifest and the API server's copy of it hash alike."""

import contextlib
from typing import Any

from sim.inputs.fields import Field
from sim.model.labels import REGION, ZONE
from sim.model.units import parse_quantity
from sim.model.values import Labels, fingerprint

_REVISION_LABELS = ("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash")
CONTROLLER_LABELS = frozenset(
    {
        *_REVISION_LABELS,
        "pod-template-generation",
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
        "batch.kubernetes.io/controller-uid",
        "batch.kubernetes.io/job-name",
        "controller-uid",
        "job-name",
    }
)
PER_POD_LABELS = CONTROLLER_LABELS | {ZONE, REGION}

RESTARTED = "kubectl.kubernetes.io/restartedAt"  # applying a manifest leaves it in place
DAEMON_SET_GENERATION = "deprecated.daemonset.template.generation"
REDACTED_FROM = "karpsim/redacted-from"
"""ORIGINAL:OWN, two hashes on a template that `record` redacted. Until it is edited, it hashes as its original did."""
_DIGEST = "redacted:"
_DEFAULTS: dict[str, object] = {
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "protocol": "TCP",
    "scheme": "HTTP",
    "path": "/",
    "apiVersion": "v1",
    "divisor": "0",
    "defaultMode": 0o644,
    "expirationSeconds": 3600,
    "volumeMode": "Filesystem",
    "initialDelaySeconds": 0,
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    "hostPort": 0,
    **dict.fromkeys(("readOnly", "hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty"), False),
    # of an EC2NodeClass
    "httpEndpoint": "enabled",
    "httpProtocolIPv6": "disabled",
    "httpPutResponseHopLimit": 1,
    "httpTokens": "required",
}
_QUANTITIES = ("requests", "limits", "overhead", "sizeLimit", "divisor", "volumeSize")
_EMPTY_MATTERS = ("labelSelector", "namespaceSelector")


def revision_label(labels: Labels) -> str:
    """What a pod's controller calls the template that made it. Empty if it does not say."""
    return next((labels[key] for key in _REVISION_LABELS if key in labels), "")


def template_hash(template: Field) -> str:
    metadata, spec = template["metadata"], dict(template["spec"].mapping())
    if spec.get("restartPolicy") == "Always":
        del spec["restartPolicy"]
    alias = spec.pop("serviceAccount", None)
    spec["serviceAccountName"] = spec.get("serviceAccountName") or alias
    for group in ("containers", "initContainers"):
        spec[group] = [_container(container, bool(spec.get("hostNetwork"))) for container in template["spec"][group]]
    given = metadata["annotations"]
    annotations = {key: value for key, value in given.mapping().items() if key not in (RESTARTED, REDACTED_FROM)}
    own = fingerprint([_own_labels(template), annotations, canonical(spec)])
    original, _, as_redacted = given[REDACTED_FROM].text().partition(":")
    return original if as_redacted == own else own


def is_copy(template: Field, other: Field) -> bool:
    """Whether a ReplicaSet's template is its Deployment's. This is quicker than hashing both."""
    parts = [(one["spec"].value, one["metadata"]["annotations"].value, _own_labels(one)) for one in (template, other)]
    return parts[0] == parts[1]


def _own_labels(template: Field) -> dict[str, str]:
    return {
        key: value for key, value in template["metadata"]["labels"].labels().items() if key not in CONTROLLER_LABELS
    }


def digest(value: object) -> str:
    """Stands for a secret. The digest of a digest is itself, so a recording hashes as its original does."""
    return value if isinstance(value, str) and value.startswith(_DIGEST) else _DIGEST + fingerprint(value, 32)


def _container(container: Field, on_host_network: bool) -> dict[str, Any]:
    reference = str(container["image"].value).rpartition("/")[2]
    floating = reference.partition("@")[0].endswith(":latest") or not (":" in reference or "@" in reference)
    filled: dict[str, Any] = {
        "imagePullPolicy": container["imagePullPolicy"].value or ("Always" if floating else "IfNotPresent")
    }
    if on_host_network:
        filled["ports"] = [port.mapping() | {"hostPort": 0} for port in container["ports"]]
    return container.mapping() | filled


def canonical(value: Any, *, is_quantity: bool = False) -> Any:
    """Without defaults and empty values, and with each quantity as a number."""
    if type(value) is list:
        return [canonical(item) for item in value]
    if type(value) is dict:
        kept = {}
        for name, item in value.items():
            if item is None or item == _DEFAULTS.get(name):
                continue
            if is_quantity or name in _QUANTITIES:
                item = canonical(item, is_quantity=True)
            elif type(item) is not str:
                item = canonical(item)
            if item or item not in ("", [], {}) or name in _EMPTY_MATTERS:
                kept[name] = item
        return kept
    if is_quantity:
        with contextlib.suppress(ValueError):
            return str(parse_quantity(str(value), 1000))
    return value
