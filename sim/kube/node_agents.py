"""The DaemonSets that a new node waits for: device plugins, and agents that remove a startup taint.

No field ties a DaemonSet to a resource or a taint, so they are matched by name, as efs-csi-node matches
efs.csi.aws.com/agent-not-ready.
"""

import re

from sim.kube.filters import blocking_taints
from sim.model.taints import Taints
from sim.model.workloads import Workload
from sim.state.cluster import Cluster

_COMMON_WORDS = re.compile(r"agent|amazon(aws)?|aws|com|csi|devices?|eks|io|k8s|kube(rnetes)?|node|not|ready|gpu|vpc")
_PLUGIN_WORDS = {"device", "plugin"}
_MAKERS = {"nvidia", "amd", "amdgpu", "neuron", "habana", "efa"}
_KNOWN_AGENTS = {"ebs", "efs", "fsx", "s3", "cilium", "calico", "istio", "linkerd"}
_NETWORKING = ("aws-node", "kube-proxy")


def agents_for(cluster: Cluster, key: str) -> list[Workload]:
    """The DaemonSets that are named after a taint or a resource.

    A word of its domain counts only if it names a known agent, since a company's name is in many unrelated names.
    """
    domain, _, name = key.rpartition("/")
    return _named_after(cluster, _words(name) | (_words(domain) & (_KNOWN_AGENTS | _MAKERS)))


def plugins_for(cluster: Cluster, resource: str) -> list[Workload]:
    """The DaemonSets that are named as device plugins, and after the resource."""
    return [one for one in agents_for(cluster, resource) if _PLUGIN_WORDS & _name_words(one)]


def may_have_plugin(cluster: Cluster, resource: str) -> bool:
    """Whether any DaemonSet is named after the resource, or as a plugin for devices in general."""
    general = (one for one in _daemon_sets(cluster) if "device" in _name_words(one) and not _MAKERS & _name_words(one))
    return bool(_named_after(cluster, _words(resource))) or any(general)


def has_only_networking(cluster: Cluster) -> bool:
    """Whether the input lists its DaemonSets, and they are only those that every EKS cluster has."""
    names = [one.name.rpartition("/")[2] for one in _daemon_sets(cluster)]
    return bool(names) and all(name in _NETWORKING for name in names)


def are_kept_off(agents: list[Workload], taints: Taints) -> bool:
    """Whether there are such DaemonSets, and none tolerates the taints.

    Their selectors are no evidence, because operators label nodes in ways that the input does not show.
    """
    return bool(agents) and all(blocking_taints(taints, one.template.tolerations) for one in agents)


def _named_after(cluster: Cluster, words: set[str]) -> list[Workload]:
    telling = {word for word in words if not _COMMON_WORDS.fullmatch(word)}
    return [one for one in _daemon_sets(cluster) if telling & _name_words(one)]


def _daemon_sets(cluster: Cluster) -> list[Workload]:
    return [one.spec for one in cluster.daemon_sets.values() if one.spec]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.lower()))


def _name_words(daemon_set: Workload) -> set[str]:
    return _words(daemon_set.name.rpartition("/")[2])
