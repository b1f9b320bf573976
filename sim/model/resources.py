"""Arithmetic on amounts of resources."""

from collections.abc import Iterable, Mapping

from sim.model.units import format_amount
from sim.model.values import Resources

Amounts = Mapping[str, int]

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
NODES = "nodes"
STORAGE = "ephemeral-storage"


def is_device(resource: str) -> bool:
    """Whether it is a resource that only some nodes have, such as a GPU or huge pages."""
    return "/" in resource or resource.startswith("hugepages-")


def add_into(total: dict[str, int], amounts: Amounts, times: int = 1) -> None:
    for resource, amount in amounts.items():
        total[resource] = total.get(resource, 0) + amount * times


def total_of(parts: Iterable[Amounts]) -> Resources:
    total = Resources()
    for amounts in parts:
        add_into(total, amounts)
    return total


def less(amounts: Amounts, taken: Amounts) -> dict[str, int]:
    """What is left of each resource that `amounts` lists."""
    left = dict(amounts)
    for resource, amount in taken.items():
        if resource in left:
            left[resource] -= amount
    return left


def fits(requests: Amounts, free: Amounts) -> bool:
    for resource, amount in requests.items():  # noqa: SIM110 - a generator costs twice as much, on the hottest path
        if amount > free.get(resource, 0):
            return False
    return True


def describe(amounts: Amounts) -> str:
    return ", ".join(f"{resource}={format_amount(resource, amounts[resource])}" for resource in sorted(amounts))
