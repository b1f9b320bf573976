"""The hash of a node class's spec, and the redaction of a spec that leaves its hash as it was."""

import re
from typing import Any

from sim.inputs.fields import Field
from sim.inputs.kinds.revisions import canonical, digest
from sim.model.resources import STORAGE
from sim.model.values import fingerprint

_PUBLIC = re.compile(
    """amiFamily | role | instanceStorePolicy | ipPrefixCount | associatePublicIPAddress | detailedMonitoring
    | .*SelectorTerms | alias | id | name | metadataOptions | http(Endpoint|ProtocolIPv6|PutResponseHopLimit|Tokens)
    | blockDeviceMappings | deviceName | rootVolume | ebs | volume(Size|Type) | iops | throughput | encrypted
    | deleteOnTermination | ephemeralStorage | size | networkInterfaces | networkCardIndex | deviceIndex
    | interfaceType | cpuOptions | nestedVirtualization | placementGroupSelector""",
    re.VERBOSE,
)
"""The fields of a node class, at any depth, that are known to hold no secret. Of the others only a digest is kept."""
_SOMETIMES_DIGESTED = ("networkInterfaces", "cpuOptions", "placementGroupSelector")
"""Some recordings have only a digest of these, so the hash is always of the digest."""
_NOT_HASHED = re.compile(r".*SelectorTerms|ipPrefixCount|amiFamily")
_SAME_AS_ABSENT: dict[str, object] = {
    "role": "",
    "rootVolume": False,
    "tags": {},
    "kubelet": {},
    "metadataOptions": {},
    "httpEndpoint": "enabled",
    "httpProtocolIPv6": "disabled",
    "httpPutResponseHopLimit": 1,
    "httpTokens": "required",
}
"""Any other field changes Karpenter's hash by being there, even if it is false or empty."""


def spec_hash(spec: Field, ami_family: str) -> str:
    """Changes exactly when Karpenter's does."""
    hashed = {name: value for name, value in spec.mapping().items() if not _NOT_HASHED.fullmatch(name)}
    if isinstance(interfaces := hashed.get("networkInterfaces"), list):
        hashed["networkInterfaces"] = sorted(interfaces, key=_position)
    hashed |= {name: digest(canonical(hashed[name])) for name in _SOMETIMES_DIGESTED if hashed.get(name)}
    return fingerprint([ami_family, _comparable(spec.holding(with_private_digested(hashed)))])


def _position(interface: dict[str, int]) -> tuple[int, int]:
    return interface.get("networkCardIndex") or 0, interface.get("deviceIndex") or 0


def _comparable(field: Field) -> Any:
    """The value with its lists as sets, and without what Karpenter cannot tell from an absent field."""
    if isinstance(field.value, list):
        return sorted(fingerprint(_comparable(item)) for item in field)
    if not isinstance(field.value, dict):
        return field.value
    parts = {name: _comparable_part(name, part) for name, part in field.entries()}
    return {name: part for name, part in parts.items() if part not in (None, [], _SAME_AS_ABSENT.get(name))}


def _comparable_part(name: str, field: Field) -> Any:
    if name == "volumeSize" and field.given:  # 50Gi is 51200Mi, but not the same number of bytes without a unit
        return field.amount(STORAGE), str(field.value).endswith("i")
    return field.value if name == "kubelet" else _comparable(field)


def term_hash(term: Field) -> str:
    return fingerprint(canonical(with_private_digested(term.value)))


def with_private_digested(value: Any) -> Any:
    """A node class's spec, or a part of it, with a digest in place of each field that is not known to be public."""
    if isinstance(value, list):
        return [with_private_digested(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: _public_or_digest(name, item) for name, item in value.items()}


def _public_or_digest(name: str, value: Any) -> Any:
    if name == "kubelet" or not value:
        return value
    if _PUBLIC.fullmatch(str(name)):
        return with_private_digested(value)
    return digest(value if name == "tags" else canonical(value))  # a tag with an empty value is still a tag
