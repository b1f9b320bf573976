"""Recognises well-known node agents, such as device plugins, by the images and mounts of their DaemonSets."""

import re

from sim.inputs.documents import Document
from sim.model.agent_words import KNOWN_AGENTS, MAKERS, PLUGIN, PLUGIN_FOLDER, words_of

_TAG = re.compile(r":[^/]*$")


def read_agent_words(workload: Document) -> tuple[str, ...]:
    """Only well-known words are kept, so that the name of a private image is never stored."""
    if workload.kind != "DaemonSet":
        return ()
    spec = workload.pod_template()["spec"]
    repositories = (_TAG.sub("", str(one["image"].value).partition("@")[0]) for one in spec["containers"])
    words = words_of(" ".join(repositories)) & (PLUGIN | MAKERS | KNOWN_AGENTS)
    if any(str(volume["hostPath"]["path"].value).rstrip("/") == PLUGIN_FOLDER for volume in spec["volumes"]):
        words |= PLUGIN
    return tuple(sorted(words - words_of(workload.name.rpartition("/")[2])))
