"""Lists and watches objects through a kubeconfig. No other request is ever made."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx2
from lightkube import Client, KubeConfig
from lightkube.generic_resource import create_global_resource, create_namespaced_resource

from sim.inputs.documents import KINDS
from sim.live.redaction import redacted
from sim.model.errors import InputError
from sim.model.plain import Json

_PAGE = 500
_TIMEOUT_SECONDS = 60
_WATCH_SECONDS = 300


class ApiFailure(Exception):
    """Says what went wrong without the text of any answer, which could hold a credential."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str

    @property
    def plural(self) -> str:
        return self.kind.lower() + ("es" if self.kind.endswith("s") else "s")

    @cached_property
    def generic(self) -> Any:
        group, _, version = self.api_version.rpartition("/")
        create = create_namespaced_resource if KINDS[self.kind].namespaced else create_global_resource
        return create(group, version, self.kind, self.plural)


class Api:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        listed = [Path(name) for name in os.environ.get("KUBECONFIG", "").split(os.pathsep) if name]
        paths = [kubeconfig] if kubeconfig else listed or [Path("~/.kube/config").expanduser()]
        self.name = os.pathsep.join(map(str, paths))
        found = [path for path in paths if path.is_file()]
        if not found:
            raise InputError("there is no such kubeconfig: give --kubeconfig, or set KUBECONFIG", self.name)
        try:
            config = _context_config([KubeConfig.from_file(path) for path in found], context)
            self._client = Client(config, timeout=httpx2.Timeout(_TIMEOUT_SECONDS))
        except InputError as error:
            raise InputError(error.cause, self.name) from None
        except Exception:  # of many types, and their texts quote the file
            raise InputError("is not a usable kubeconfig: check it with `kubectl config view`", self.name) from None

    def list(self, resource: Resource) -> tuple[list[Json], str]:
        """The objects, redacted, and the version from which to watch them."""
        try:
            answer = self._client.list(resource.generic, namespace=_everywhere(resource), chunk_size=_PAGE)
            return [_redacted(resource, found) for found in answer], answer.resourceVersion
        except Exception as error:
            raise _failure(error) from None

    def watch(self, resource: Resource, version: str) -> Iterator[tuple[str, Json, str]]:
        """Each event's type, object and version, until the connection fails."""
        try:
            for change, found in self._client.watch(
                resource.generic,
                namespace=_everywhere(resource),
                resource_version=version,
                server_timeout=_WATCH_SECONDS,
            ):
                yield change, _redacted(resource, found), found["metadata"]["resourceVersion"]
        except Exception as error:
            raise _failure(error) from None


def _context_config(configs: list[KubeConfig], context: str | None) -> Any:
    """As kubectl has it, the first file to name a current context, or to define the one that is named, wins."""
    name = context or next(filter(None, (config.current_context for config in configs)), None)
    for config in configs:
        if name in config.contexts:
            return config.get(name)
    known = ", ".join(other for config in configs for other in config.contexts)
    cause = f"has no context {name}" if name else "has no current context"
    raise InputError(f"{cause}: give --context ({known})")


def _everywhere(resource: Resource) -> Any:
    return "*" if KINDS[resource.kind].namespaced else None


def _redacted(resource: Resource, found: Json) -> Json:
    return redacted({**found, "apiVersion": resource.api_version, "kind": resource.kind})


def _failure(error: Exception) -> ApiFailure:
    if isinstance(error, httpx2.HTTPStatusError):
        status = getattr(getattr(error, "status", None), "code", None) or error.response.status_code
        return ApiFailure(f"the API server answered {status}", status)
    if isinstance(error, httpx2.HTTPError):
        return ApiFailure(f"the API server cannot be reached ({type(error).__name__})")
    return ApiFailure(f"the request failed ({type(error).__name__}): check that kubectl works with this kubeconfig")
