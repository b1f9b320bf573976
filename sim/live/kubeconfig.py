"""Makes an HTTP client from a kubeconfig. lightkube supplies the TLS settings and the credentials."""

import os
from pathlib import Path

import httpx2
import msgspec
from lightkube import KubeConfig
from lightkube.config import client_adapter
from lightkube.config.kubeconfig import SingleConfig
from lightkube.config.models import NameValue, UserExec

from sim.model.errors import InputError

_EXEC_V1, _EXEC_V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"


def kubeconfig_paths(given: Path | None) -> list[Path]:
    listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
    return [given] if given else listed or [Path("~/.kube/config").expanduser()]


def client_for(paths: list[Path], context: str | None) -> httpx2.Client:
    found = [path for path in paths if path.is_file()]
    if not found:
        raise InputError("there is no such kubeconfig: give --kubeconfig, or set KUBECONFIG")
    try:
        config = _context_config([KubeConfig.from_file(path) for path in found], context)
        if config.user and config.user.exec:
            _adapt_plugin(config.user.exec)
        return client_adapter.Client(config, client_adapter.ConnectionParams())
    except InputError:
        raise
    except Exception:  # of many types, and their texts quote the file
        raise InputError("is not a usable kubeconfig: check it with `kubectl config view`") from None


def _context_config(configs: list[KubeConfig], context: str | None) -> SingleConfig:
    """As in kubectl, the first file to name a current context, or to define the one that is named, wins."""
    name = context or next(filter(None, (config.current_context for config in configs)), None)
    for config in configs:
        if name in config.contexts and (found := config.get(name)):
            return found
    known = ", ".join(other for config in configs for other in config.contexts)
    cause = f"has no context {name}" if name else "has no current context"
    raise InputError(f"{cause}: give --context ({known})")


def _adapt_plugin(plugin: UserExec) -> None:
    """lightkube does not set KUBERNETES_EXEC_INFO, and refuses v1, whose token has the same form as v1beta1's."""
    request = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {"interactive": False}}
    plugin.env = [*(plugin.env or ()), NameValue("KUBERNETES_EXEC_INFO", msgspec.json.encode(request).decode())]
    if plugin.apiVersion == _EXEC_V1:
        plugin.apiVersion = _EXEC_V1BETA1
