"""The base of every immutable value, and their JSON form."""

import functools
import hashlib
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
V = TypeVar("V")


class Value(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True, dict=True, rename="camel"):
    """An immutable, hashable record. Stored JSON omits defaults, so a released default must never change."""

    def __post_init__(self) -> None:
        # msgspec omits a default only if it is the very same object, and equal values must encode alike.
        for name, default in _copyable_defaults(type(self)):
            value = getattr(self, name)
            if value is not default and value == default:
                msgspec.structs.force_setattr(self, name, default)


@functools.cache
def _copyable_defaults(kind: type[Value]) -> list[tuple[str, object]]:
    singletons = (msgspec.NODEFAULT, None, True, False, 0, "", ())
    defaults = zip(reversed(kind.__struct_fields__), reversed(kind.__struct_defaults__), strict=False)
    return [(name, default) for name, default in defaults if not any(default is one for one in singletons)]


class FrozenMap(dict[str, V]):
    """A dict that can be a key. Never change one."""

    _hash: int | None = None

    def __hash__(self) -> int:  # type: ignore[override]
        if self._hash is None:
            self._hash = hash(frozenset(self.items()))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)  # string hashes differ between processes


class Labels(FrozenMap[str]):
    """An immutable map of label keys to values."""

    def plus(self, more: dict[str, str]) -> "Labels":
        return Labels({**self, **more})


class Resources(FrozenMap[int]):
    """Amounts by resource name: millicores of CPU, and whole units (bytes, devices, pods) of all else."""


NO_LABELS = Labels()
NO_RESOURCES = Resources()

encode = msgspec.json.Encoder(order="deterministic").encode


def decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, dec_hook=lambda frozen_map, plain: frozen_map(plain))


def fingerprint(value: object, length: int = 10) -> str:
    """A short hash of the content, the same in every process."""
    return hashlib.sha256(encode(value)).hexdigest()[:length]
