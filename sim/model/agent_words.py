"""The words by which a DaemonSet is known as a device plugin, or as the agent that removes a startup taint."""

import re

PLUGIN = frozenset({"device", "plugin"})
MAKERS = frozenset({"nvidia", "amd", "neuron", "habana", "efa"})
KNOWN_AGENTS = frozenset({"ebs", "efs", "fsx", "s3", "cilium", "calico", "istio", "linkerd", "kubevirt"})
PLUGIN_FOLDER = "/var/lib/kubelet/device-plugins"
"""Every device plugin mounts it, to register with the kubelet."""

_SYNONYMS = {"amdgpu": "amd", "rocm": "amd", "neuroncore": "neuron", "habanalabs": "habana"}


def words_of(text: str) -> set[str]:
    return {_SYNONYMS.get(word, word) for word in re.findall(r"[a-z0-9]+", text.lower())}
