"""The DaemonSets that a new node waits for: device plugins, and agents that remove a startup taint.

No field ties a DaemonSet to a resource or a taint, so they are matched by the words of their names and images, as
efs-csi-node matches efs.csi.aws.com/agent-not-ready.
"""

import re

from sim.kube.filters import blocking_taints
from sim.model.agent_words import KNOWN_AGENTS, MAKERS, PLUGIN, words_of
from sim.model.pod_network import CNI_NAME
from sim.model.taints import Taints
from sim.model.values import Labels
from sim.model.workloads import Workload
from sim.state.cluster import Cluster

_COMMON_WORDS = re.compile(r"agent|amazon(aws)?|aws|com|csi|devices?|eks|io|k8s|kube(rnetes)?|node|not|ready|gpu|vpc")
_COMPANIONS = {"envoy", "ztunnel", "exporter"}
"""These come with an agent and share its name, but do none of its work."""
_NETWORKING = (CNI_NAME, "kube-proxy")


def agents_for(cluster: Cluster, key: str) -> list[Workload]:
    """The DaemonSets that are named after a taint or a resource.

    A word of its domain counts only if it names a known agent, since a company's name is in many unrelated names.
    """
    words = words_of(key.rpartition("/")[2]) | _known_words(key)
    return [one for one in _named_after(cluster, words) if not (_COMPANIONS - words) & _words(one)]


def removers_of(cluster: Cluster, taint_key: str) -> list[Workload]:
    """The agents of a taint. For a team's own taint a name is a weak sign, so any that tolerates it by key counts."""
    named = agents_for(cluster, taint_key)
    if not named or has_known_agent(taint_key):
        return named
    others = (one for one in _daemon_sets(cluster) if one not in named)
    return [*named, *(one for one in others if any(its.key == taint_key for its in one.template.tolerations))]


def has_known_agent(key: str) -> bool:
    """Whether the taint or resource belongs to a well-known product, whose DaemonSet would be recognized."""
    return bool(_known_words(key))


def plugins_for(cluster: Cluster, resource: str) -> list[Workload]:
    """The DaemonSets that are named as device plugins, and after the resource."""
    return [one for one in agents_for(cluster, resource) if PLUGIN & _words(one)]


def may_have_plugin(cluster: Cluster, resource: str) -> bool:
    """Whether any DaemonSet is named after the resource or its operator, or as a plugin for devices in general."""
    signs = {"device"} | ({"gpu"} & words_of(resource))
    general = (one for one in _daemon_sets(cluster) if signs & _words(one) and not MAKERS & _words(one))
    return bool(_named_after(cluster, words_of(resource))) or any(general)


def has_networking(cluster: Cluster) -> bool:
    """Whether the input has a DaemonSet that every EKS cluster has."""
    return any(map(_is_networking, _daemon_sets(cluster)))


def has_only_networking(cluster: Cluster) -> bool:
    return has_networking(cluster) and all(map(_is_networking, _daemon_sets(cluster)))


def are_kept_off(agents: list[Workload], labels: Labels, taints: Taints) -> bool:
    """Whether there are such DaemonSets, and none can run on a node with these labels and taints."""
    return bool(agents) and all(
        blocking_taints(taints, one.template.tolerations) or selects_other_nodes(one, labels) for one in agents
    )


def selects_other_nodes(agent: Workload, labels: Labels) -> bool:
    """A label that the node lacks is no evidence, because operators label nodes in ways that no input shows."""
    rule = agent.template.node_rule
    if any(labels.get(key, value) != value for key, value in rule.labels.items()):
        return True
    return bool(rule.terms) and all(
        any(one.key in labels and not one.matches(labels) for one in term.expressions) for term in rule.terms
    )


def cni_without_pod_interfaces(cluster: Cluster) -> Workload | None:
    """The VPC CNI, if its settings are known and ENABLE_POD_ENI is not among them."""
    return next((one for one in _daemon_sets(cluster) if one.pod_network and not one.pod_network.pod_interfaces), None)


def _is_networking(daemon_set: Workload) -> bool:
    return daemon_set.name.rpartition("/")[2] in _NETWORKING


def _known_words(key: str) -> set[str]:
    return words_of(key) & (KNOWN_AGENTS | MAKERS)


def _named_after(cluster: Cluster, words: set[str]) -> list[Workload]:
    telling = {word for word in words if not _COMMON_WORDS.fullmatch(word)}
    return [one for one in _daemon_sets(cluster) if telling & _words(one)]


def _daemon_sets(cluster: Cluster) -> list[Workload]:
    return [one.spec for one in cluster.daemon_sets.values() if one.spec]


def _words(daemon_set: Workload) -> set[str]:
    return words_of(daemon_set.name.rpartition("/")[2]).union(daemon_set.agent_words)
