"""NodeOverlays."""

import re

from sim.inputs.documents import Document
from sim.inputs.fields import Field
from sim.inputs.kinds.selectors import read_requirements
from sim.model.overlays import NodeOverlay

_PRICE = re.compile(r"[0-9]{1,9}(\.[0-9]{1,20})?")
_NUMBER = r"([0-9]{0,9}\.[0-9]{1,20}|[0-9]{1,9})"
_ADJUSTMENT = re.compile(rf"[+-]{_NUMBER}|\+{_NUMBER}%|-[0-9]{{1,2}}(\.[0-9]{{1,20}})?%|-100%")


def read_overlay(document: Document) -> NodeOverlay:
    spec = document["spec"].only("requirements", "weight", "price", "priceAdjustment", "capacity")
    return NodeOverlay(
        name=document.name,
        requirements=read_requirements(spec["requirements"]),
        weight=spec["weight"].integer(most=10_000),
        price=_price(spec["price"], spec["priceAdjustment"]),
        capacity=spec["capacity"].resources(),
    )


def _price(price: Field, adjustment: Field) -> str:
    if price.given and adjustment.given:
        raise adjustment.error("cannot be given together with price: remove one of the two")
    if price.given and not _PRICE.fullmatch(str(price.value)):
        raise price.error('must be dollars an hour, such as "0.096"')
    if adjustment.given and not _ADJUSTMENT.fullmatch(str(adjustment.value)):
        raise adjustment.error('must be quoted and have a sign, as in "+0.10" or "-30%", and be at least -100%')
    return str(price.value) if price.given else str(adjustment.value) if adjustment.given else ""
