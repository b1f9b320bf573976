"""A pod's shape as the metadata and spec of a pod or a template."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from sim.export import fields
from sim.export.fields import Manifest, document, given
from sim.inputs.kinds.placement import PREFERRED, REQUIRED
from sim.inputs.kinds.shapes import RUN_TIME, START_TIME
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.pods import HostPort, PodAffinityTerm, PodShape, TopologySpreadConstraint
from sim.model.quotas import CROSS_NAMESPACE
from sim.model.resources import CPU, MEMORY, PODS, Amounts
from sim.model.selectors import Selector
from sim.model.taints import Toleration
from sim.model.units import FOREVER, MIB, SECOND

Rule = TypeVar("Rule", TopologySpreadConstraint, PodAffinityTerm)

_IMAGE = "registry.k8s.io/pause:3.10"
_SCORED_IF_MISSING = {CPU: 100, MEMORY: 200 * MIB}
_NODE_CRITICAL = 2_000_001_000


def pod_template(shape: PodShape) -> Manifest:
    """As a user writes it: the API server refuses selectors into which `matchLabelKeys` is already folded."""
    spreads = tuple(map(_unfolded, shape.spreads))
    terms = tuple(map(_unfolded, shape.pod_terms))
    return pod_parts(replace(shape, spreads=spreads, pod_terms=terms))


def pod_parts(shape: PodShape) -> Manifest:
    """`metadata` and `spec`, with the shape as it is."""
    sidecar_ports = [_port(port) for port in shape.ports if port.sidecar]
    sidecar = _container("sidecar", dict.fromkeys(_SCORED_IF_MISSING, 0)) | {"restartPolicy": "Always"}
    spec = given(
        nodeSelector=dict(shape.node_rule.labels),
        affinity=_affinity(shape),
        topologySpreadConstraints=list(map(_spread, shape.spreads)),
        tolerations=list(map(_toleration, shape.tolerations)),
        priorityClassName=_priority_class(shape),
        priority=shape.priority or None,
        preemptionPolicy=not shape.preempts and "Never",
        terminationGracePeriodSeconds=shape.grace_ms != 30 * SECOND and shape.grace_ms // SECOND,
        restartPolicy=shape.controller == "Job" and "Never",
        hostNetwork=shape.host_network,
        schedulingGates=shape.gated and [{"name": "karpsim/gate"}],
        resourceClaims=shape.claims_devices and [{"name": "devices", "resourceClaimName": "devices"}],
        initContainers=sidecar_ports and [sidecar | {"ports": sidecar_ports}],
        containers=_containers(_without_pod_level(shape)),
        resources=given(requests=fields.quantities({name: shape.requests[name] for name in shape.pod_level_requests})),
    )
    return {"metadata": given(labels=dict(shape.labels), annotations=_annotations(shape)), "spec": spec}


def priority_classes(shapes: Iterable[PodShape]) -> list[Manifest]:
    """Those that the pods of these shapes name. The names are made up, except where a quota may select by them."""
    named = {_priority_class(shape): shape for shape in shapes if not shape.critical}
    return [
        document("scheduling.k8s.io/v1", "PriorityClass", name)
        | given(value=shape.priority, preemptionPolicy=not shape.preempts and "Never")
        for name, shape in sorted(named.items())
        if name
    ]


def _priority_class(shape: PodShape) -> str:
    if shape.critical:
        return "system-node-critical" if shape.priority == _NODE_CRITICAL else "system-cluster-critical"
    if shape.admission and shape.admission.priority_class:
        return shape.admission.priority_class
    name = f"priority-{shape.priority}" if shape.priority >= 0 else f"priority-minus-{-shape.priority}"
    if not shape.preempts:
        return f"{name}-never-preempts"
    return name if shape.priority else ""


def _annotations(shape: PodShape) -> dict[str, str]:
    lengths = {DO_NOT_DISRUPT: shape.protected_ms or None, START_TIME: shape.start_ms, RUN_TIME: shape.run_ms}
    found = {name: fields.duration(length_ms) for name, length_ms in lengths.items() if length_ms is not None}
    if shape.deletion_cost:
        found["controller.kubernetes.io/pod-deletion-cost"] = f"{shape.deletion_cost:.17g}"
    return found | fields.protection(shape.protected_ms == FOREVER)


def _without_pod_level(shape: PodShape) -> PodShape:
    if not shape.pod_level_requests:
        return shape
    return replace(shape, requests=shape.container_requests, scored=shape.scored_incoming or shape.scored)


def _containers(shape: PodShape) -> list[Manifest]:
    requests, *extras = _requests_by_container(shape)
    probe = shape.ready_delay_ms and {"tcpSocket": {"port": 80}, "initialDelaySeconds": shape.ready_delay_ms // SECOND}
    ports = [_port(port) for port in shape.ports if not port.sidecar]
    main = _container("main", requests) | given(ports=ports, readinessProbe=probe or None)
    containers = [main, *(_container(f"extra-{number}", part) for number, part in enumerate(extras, start=1))]
    if shape.admission:
        _add_limits(containers, shape.admission.limits, requests)
    return containers


def _add_limits(containers: list[Manifest], limits: Amounts, requests: Amounts) -> None:
    """A quota counts them. One without a request is left out, as it would be read as a request too."""
    for index, container in enumerate(containers):
        own = {name: 0 if index else max(limit, requests[name]) for name, limit in limits.items() if name in requests}
        resources = container.setdefault("resources", {})
        resources |= given(limits=resources.get("limits", {}) | fields.quantities(own))


def _requests_by_container(shape: PodShape) -> list[dict[str, int]]:
    """The first container holds all requests.

    kube-scheduler scores a default amount for each container that omits CPU or memory, so as many omit it here.
    """
    requests = {name: amount for name, amount in shape.requests.items() if name != PODS}
    extras_omitting = {}
    for (name, default), scored in zip(_SCORED_IF_MISSING.items(), shape.scored, strict=True):
        omitting = round((scored - requests.get(name, 0)) / default)
        if omitting and name not in requests:
            omitting -= 1  # the first container is one of them
        else:
            requests.setdefault(name, 0)
        extras_omitting[name] = omitting
    extras = [
        {name: 0 for name, omitting in extras_omitting.items() if index >= omitting}
        for index in range(max(extras_omitting.values()))
    ]
    return [requests, *extras]


def _container(name: str, requests: dict[str, int]) -> Manifest:
    """The API server wants a limit for each device and for huge pages."""
    limits = {key: amount for key, amount in requests.items() if "/" in key or key.startswith("hugepages-")}
    resources = given(requests=fields.quantities(requests), limits=fields.quantities(limits))
    return given(name=name, image=_IMAGE, resources=resources)


def _port(port: HostPort) -> Manifest:
    return given(containerPort=port.port, hostPort=port.port, protocol=port.protocol, hostIP=port.ip)


def _toleration(toleration: Toleration) -> Manifest:
    return given(
        key=toleration.key,
        operator=toleration.operator,
        value=toleration.value,
        effect=toleration.effect,
        tolerationSeconds=None if toleration.for_ms is None else toleration.for_ms // SECOND,
    )


def _spread(spread: TopologySpreadConstraint) -> Manifest:
    return given(
        topologyKey=spread.key,
        maxSkew=spread.max_skew,
        whenUnsatisfiable="DoNotSchedule" if spread.hard else "ScheduleAnyway",
        minDomains=spread.min_domains,
        nodeAffinityPolicy=not spread.honor_affinity and "Ignore",
        nodeTaintsPolicy=spread.honor_taints and "Honor",
        matchLabelKeys=list(spread.match_label_keys),
    ) | fields.selector("labelSelector", spread.selector)


def _affinity(shape: PodShape) -> Manifest:
    required = given(nodeSelectorTerms=list(map(fields.node_term, shape.node_rule.terms)))
    preferred = [{"weight": term.weight, "preference": fields.node_term(term)} for term in shape.preferred_nodes]
    # A term that lists even its own namespace puts the pod in a quota's scope, so none is left implied then.
    implied = "" if shape.admission and CROSS_NAMESPACE in shape.admission.scopes else shape.namespace
    return given(
        nodeAffinity=given(**{REQUIRED: required, PREFERRED: preferred}),
        podAffinity=_pod_affinity([term for term in shape.pod_terms if not term.anti], implied),
        podAntiAffinity=_pod_affinity([term for term in shape.pod_terms if term.anti], implied),
    )


def _pod_affinity(terms: list[PodAffinityTerm], namespace: str) -> Manifest:
    required = [_pod_term(term, namespace) for term in terms if not term.weight]
    preferred = [{"weight": t.weight, "podAffinityTerm": _pod_term(t, namespace)} for t in terms if t.weight]
    return given(**{REQUIRED: required, PREFERRED: preferred})


def _pod_term(term: PodAffinityTerm, namespace: str) -> Manifest:
    is_implied = term.namespaces == (namespace,) and term.namespace_selector is None
    own = given(
        topologyKey=term.key,
        namespaces=not is_implied and list(term.namespaces),
        matchLabelKeys=list(term.match_label_keys),
        mismatchLabelKeys=list(term.mismatch_label_keys),
    )
    chosen = fields.selector("labelSelector", term.selector)
    return own | chosen | fields.selector("namespaceSelector", term.namespace_selector)


def _unfolded(rule: Rule) -> Rule:
    keys = (*rule.match_label_keys, *getattr(rule, "mismatch_label_keys", ()))
    if rule.selector is None or not keys:
        return rule
    kept = tuple(expression for expression in rule.selector.expressions if expression.key not in keys)
    return replace(rule, selector=Selector(rule.selector.labels, kept))
