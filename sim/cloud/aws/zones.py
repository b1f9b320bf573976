"""The region and the ID of a zone, from its name."""

import re

from sim.model.labels import REGION
from sim.model.values import Labels

ZONE_ID = "topology.k8s.aws/zone-id"

_ZONE = re.compile(r"(?P<region>(?P<area>[a-z]+)-(?P<place>[a-z-]+)-(?P<number>[0-9]+))(?:(?P<letter>[a-z])|-.+)")
_INITIALS = re.compile(r"north|south|[a-z]+")  # so that southeast is two words


def zone_labels(zone: str, default_region: str) -> Labels:
    """Real IDs differ between accounts, so these are made up: us-east-1a is use1-az1, and us-east-1b use1-az2.

    A zone that is named in another way, as a Local Zone is, has its name for an ID.
    """
    parts = _ZONE.fullmatch(zone)
    if not parts:
        return Labels({REGION: default_region, ZONE_ID: zone})
    return Labels({REGION: parts["region"], ZONE_ID: _zone_id(parts) if parts["letter"] else zone})


def _zone_id(parts: re.Match[str]) -> str:
    place = "".join(word[0] for word in _INITIALS.findall(parts["place"]))
    return f"{parts['area']}{place}{parts['number']}-az{ord(parts['letter']) - ord('a') + 1}"
