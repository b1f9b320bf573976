"""LimitRanges and ResourceQuotas, and what they make of a pod."""

from collections.abc import Iterable, Iterator
from typing import Any

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.placement import read_pod_terms
from sim.inputs.kinds.requests import container_requests, is_extended, read_limits, read_requests
from sim.model.quotas import CROSS_NAMESPACE, AdmissionFacts, ResourceQuota
from sim.model.resources import CPU, MEMORY, PODS, STORAGE, Amounts
from sim.model.selectors import Expression, Operator
from sim.model.units import format_amount, parse_quantity
from sim.model.values import Resources

_CLASS_SCOPES = ("PriorityClass", "VolumeAttributesClass")
_SCOPES = ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", CROSS_NAMESPACE, *_CLASS_SCOPES)
_OPERATORS: tuple[Operator, ...] = ("Exists", "DoesNotExist", "In", "NotIn")
_GROUPS = ("containers", "initContainers")


def read_quota(document: Document) -> ResourceQuota:
    spec, hard = document["spec"], dict[str, int]()
    for name, field in spec["hard"].entries():
        if ours := _quota_name(name):
            amount = field.amount(ours.partition(".")[2] or PODS)
            hard[ours] = min(amount, hard.get(ours, amount))
        elif "storage" in name or name.endswith(("persistentvolumeclaims", "jobs.batch", "replicasets.apps")):
            document.unmodelled("quotas of storage and of objects other than pods")
    scopes = [Expression(scope.choice(_SCOPES), "Exists") for scope in spec["scopes"]]
    scopes += map(_scope, spec["scopeSelector"]["matchExpressions"])
    return ResourceQuota(document.name, Resources(hard), tuple(scopes))


def _scope(expression: Field) -> Expression:
    name = expression["scopeName"].choice(_SCOPES)
    operators = _OPERATORS if name in _CLASS_SCOPES else _OPERATORS[:1]
    return Expression(name, expression["operator"].choice(operators), expression["values"].texts())


def _quota_name(name: str) -> str | None:
    """The one spelling that the model uses. None for what pods do not count against."""
    if name in (PODS, "count/pods"):
        return PODS
    if name in (CPU, MEMORY, STORAGE) or name.startswith("hugepages-"):
        return f"requests.{name}"
    part, _, resource = name.partition(".")
    if resource in (CPU, MEMORY, STORAGE):
        return name if part in ("requests", "limits") else None
    # Huge pages and extended resources cannot be overcommitted, so only their requests count.
    is_counted = resource.startswith("hugepages-") or is_extended(resource)
    return name if part == "requests" and is_counted else None


def with_limit_range_defaults(pod: Field, limit_ranges: list[Document]) -> Field:
    """The pod with the requests and limits that its containers get for those that they leave out."""
    limits, requests = dict[str, Any](), dict[str, Any]()
    for _, item in _items(limit_ranges, "Container"):
        for name in ("min", "max", "default", "defaultRequest"):
            item[name].resources()  # so that an error points at the LimitRange
        own_limits = item["max"].mapping() | item["default"].mapping()
        limits = own_limits | limits
        requests = item["min"].mapping() | own_limits | item["defaultRequest"].mapping() | requests
    if not (limits or requests):
        return pod

    def completed(container: Field) -> dict[str, Any]:
        stated = container["resources"]
        own = stated["limits"].mapping()
        filled = {"limits": limits | own, "requests": requests | own | stated["requests"].mapping()}
        return container.mapping() | {"resources": stated.mapping() | filled}

    groups = {group: list(map(completed, pod["spec"][group])) for group in _GROUPS}
    return pod.holding(pod.mapping() | {"spec": pod["spec"].mapping() | groups})


def admission_facts(spec: Field, limit_ranges: list[Document], default_class: str) -> AdmissionFacts:
    containers = [container for group in _GROUPS for container in spec[group]]
    amounts: dict[str, list[Amounts]] = {
        "requests": [container_requests(one) for one in containers],
        "limits": [one["resources"]["limits"].resources() for one in containers],
    }
    pairs = [(part, name) for part in amounts for name in (CPU, MEMORY)]
    unstated = [f"{part}.{name}" for part, name in pairs if any(name not in one for one in amounts[part])]
    scopes = tuple(_scopes_of(spec, containers))
    refused_by, refusal = next(_refusals(spec, containers, limit_ranges), ("", ""))
    stated_by_pod = bool(spec["resources"])
    priority_class = spec["priorityClassName"].text() or default_class
    overhead = spec["overhead"].resources()
    limits = Resources({name: limit and limit + overhead.get(name, 0) for name, limit in read_limits(spec).items()})
    return AdmissionFacts(limits, () if stated_by_pod else tuple(unstated), scopes, priority_class, refused_by, refusal)


def _scopes_of(spec: Field, containers: list[Field]) -> Iterator[str]:
    stated = [one["resources"][part].resources() for one in (spec, *containers) for part in ("requests", "limits")]
    yield "NotBestEffort" if any(one.get(CPU) or one.get(MEMORY) for one in stated) else "BestEffort"
    yield "Terminating" if spec["activeDeadlineSeconds"].given else "NotTerminating"
    # With no namespace to imply, a term keeps only those that it lists. Even the pod's own counts.
    if any(any(term.namespaces) or term.namespace_selector is not None for term in read_pod_terms(spec, "")):
        yield CROSS_NAMESPACE


def _items(limit_ranges: list[Document], kind: str) -> Iterator[tuple[str, Field]]:
    for document in limit_ranges:
        for item in document["spec"]["limits"]:
            if item["type"].choice(("Container", "Pod", "PersistentVolumeClaim")) == kind:
                yield document.key, item


def _refusals(spec: Field, containers: list[Field], limit_ranges: list[Document]) -> Iterator[tuple[str, str]]:
    """Each reason for refusing the pod, after the key of the LimitRange that gives it."""
    for key, item in _items(limit_ranges, "Container"):
        for one in containers:
            reasons = _violations(item, container_requests(one), one["resources"]["limits"].resources())
            yield from ((key, f"the container {one['name'].text()} has {reason}") for reason in reasons)
    for key, item in _items(limit_ranges, "Pod"):
        reasons = _violations(item, read_requests(spec, {}).total, read_limits(spec))
        yield from ((key, f"the pod has {reason}") for reason in reasons)


def _violations(item: Field, requests: Amounts, limits: Amounts) -> Iterable[str]:
    for name, least in item["min"].resources().items():
        if min(requests.get(name, -1), limits.get(name, least)) < least:
            yield f"less {name} than the minimum of {format_amount(name, least)}"
    for name, most in item["max"].resources().items():
        if name not in limits:
            yield f"no limit of {name}, although there is a maximum"
        elif max(requests.get(name, 0), limits[name]) > most:
            yield f"more {name} than the maximum of {format_amount(name, most)}"
    for name, field in item["maxLimitRequestRatio"].entries():
        thousandths = field.parsed(lambda text: parse_quantity(text, 1000))
        if not limits.get(name) or limits[name] * 1000 > requests.get(name, 0) * thousandths:
            yield f"no limit of {name} within {thousandths / 1000:g} times its request"
    for name in item["default"].mapping():
        if name in limits and requests.get(name, 0) > limits[name]:
            yield f"a request of {name} above its default limit of {format_amount(name, limits[name])}"
