"""What the images and mounts of a DaemonSet say of its job."""

from sim.inputs.documents import Document
from sim.model.agent_words import KNOWN_AGENTS, MAKERS, PLUGIN, PLUGIN_FOLDER, words_of


def read_agent_words(workload: Document) -> tuple[str, ...]:
    """Only well-known words are kept, so that the name of a private image is never stored."""
    if workload.kind != "DaemonSet":
        return ()
    spec = workload.pod_template()["spec"]
    repositories = (str(one["image"].value).partition("@")[0].rsplit(":", 1)[0] for one in spec["containers"])
    words = words_of(" ".join(repositories)) & (PLUGIN | MAKERS | KNOWN_AGENTS)
    if any(str(volume["hostPath"]["path"].value).rstrip("/") == PLUGIN_FOLDER for volume in spec["volumes"]):
        words |= PLUGIN
    return tuple(sorted(words - words_of(workload.name.rpartition("/")[2])))
