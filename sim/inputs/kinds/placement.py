"""The parts of a pod's spec that say where it may run."""

from sim.inputs.fields import Field
from sim.inputs.kinds.requests import is_sidecar
from sim.inputs.kinds.selectors import read_node_selector, read_node_term, read_selector
from sim.model.pods import HostPort, PodAffinityTerm, RequiredNodeAffinity, TopologySpreadConstraint
from sim.model.selectors import NodeTerm

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POLICIES = ("Honor", "Ignore")
_WHEN_UNSATISFIABLE = ("DoNotSchedule", "ScheduleAnyway")


def read_node_rule(spec: Field) -> RequiredNodeAffinity:
    terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    return RequiredNodeAffinity(read_node_selector(spec["nodeSelector"]), tuple(map(read_node_term, terms)))


def read_preferred_nodes(spec: Field) -> tuple[NodeTerm, ...]:
    return tuple(
        read_node_term(term["preference"], _weight(term)) for term in spec["affinity"]["nodeAffinity"][PREFERRED]
    )


def read_spreads(spec: Field) -> tuple[TopologySpreadConstraint, ...]:
    return tuple(map(_spread, spec["topologySpreadConstraints"]))


def _spread(field: Field) -> TopologySpreadConstraint:
    return TopologySpreadConstraint(
        key=field["topologyKey"].required().filled(),
        max_skew=field["maxSkew"].required().integer(least=1),
        selector=read_selector(field["labelSelector"]),
        hard=field["whenUnsatisfiable"].choice(_WHEN_UNSATISFIABLE, "DoNotSchedule") == "DoNotSchedule",
        min_domains=field["minDomains"].integer(least=1) or None,
        honor_affinity=field["nodeAffinityPolicy"].choice(_POLICIES, "Honor") == "Honor",
        honor_taints=field["nodeTaintsPolicy"].choice(_POLICIES, "Ignore") == "Honor",
        match_label_keys=field["matchLabelKeys"].texts(),
    )


def read_pod_terms(spec: Field, namespace: str) -> tuple[PodAffinityTerm, ...]:
    sections = [(spec["affinity"]["podAffinity"], False), (spec["affinity"]["podAntiAffinity"], True)]
    required = [_pod_term(term, namespace, anti, 0) for section, anti in sections for term in section[REQUIRED]]
    preferred = [
        _pod_term(term["podAffinityTerm"], namespace, anti, _weight(term))
        for section, anti in sections
        for term in section[PREFERRED]
    ]
    return (*required, *preferred)


def _pod_term(field: Field, namespace: str, anti: bool, weight: int) -> PodAffinityTerm:
    namespaces = tuple(sorted({name.text() for name in field["namespaces"]}))
    namespace_selector = read_selector(field["namespaceSelector"])
    return PodAffinityTerm(
        key=field["topologyKey"].required().filled(),
        selector=read_selector(field["labelSelector"]),
        anti=anti,
        weight=weight,
        namespaces=namespaces if namespaces or namespace_selector is not None else (namespace,),
        namespace_selector=namespace_selector,
        match_label_keys=field["matchLabelKeys"].texts(),
        mismatch_label_keys=field["mismatchLabelKeys"].texts(),
    )


def _weight(term: Field) -> int:
    return term["weight"].required().integer(least=1)


def read_host_ports(spec: Field) -> tuple[HostPort, ...]:
    containers = [(c, False) for c in spec["containers"]] + [(c, True) for c in spec["initContainers"] if is_sidecar(c)]
    on_host_network = spec["hostNetwork"].flag()
    ports = []
    for container, sidecar in containers:
        for port in container["ports"]:
            number = port["containerPort"] if on_host_network and not port["hostPort"] else port["hostPort"]
            if number:
                ip = port["hostIP"].filled()
                protocol = port["protocol"].filled("TCP")
                ports.append(HostPort(number.integer(most=65535), protocol, "" if ip == "0.0.0.0" else ip, sidecar))
    return tuple(ports)
