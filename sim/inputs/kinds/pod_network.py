"""The Amazon VPC CNI's settings, from the environment of its DaemonSet."""

from sim.inputs.documents import Document
from sim.inputs.kinds.revisions import REDACTED_FROM
from sim.model.pod_network import CNI_NAME, MAX_INTERFACES, SWITCHES, VARIABLES, PodNetwork

_TRUE = ("true", "t", "1")


def read_pod_network(workload: Document) -> PodNetwork | None:
    """None for any workload but the CNI, and if the input does not show the CNI's settings."""
    if workload.kind != "DaemonSet" or workload.name.rpartition("/")[2] != CNI_NAME:
        return None
    template = workload.pod_template()
    containers = list(template["spec"]["containers"])
    container = next((one for one in containers if one["name"].value == CNI_NAME), next(iter(containers), None))
    if container is None:
        return None
    env = {str(one["name"].value): one for one in container["env"] if one["name"].value in VARIABLES}
    was_redacted = template["metadata"]["annotations"][REDACTED_FROM].given and not container["env"].given
    if was_redacted or container["envFrom"] or any(one["valueFrom"] for one in env.values()):
        workload.notes.assumptions.add(f"every pod gets an IP address, as the input lacks the settings of {CNI_NAME}")
        return None
    values = {name: str(one["value"].value).strip().lower() for name, one in env.items()}
    most = values.get(MAX_INTERFACES, "")
    return PodNetwork(
        max_interfaces=int(most) or None if most.isdecimal() and len(most) < 10 else None,
        **{field: values.get(variable) in _TRUE for field, variable in SWITCHES.items()},
    )
