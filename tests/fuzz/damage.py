"""Damage that mostly leaves a text well formed, and so gets past its parser to the code behind."""

import re
from random import Random

_TOKEN = re.compile(rb'"(?:[^"\\\n]|\\.)*"|[\w./%+-]+(?::\d[\w:]*)?')
_FLAT_COLLECTION = re.compile(rb"\{[^{}\n]*\}|\[[^\[\]\n]*\]")
_ODD_WORDS = [
    *b"null true 0 -1 1.5 99999 2147483647 9223372036854775807 1e19 1e308 1e999 1e-99 NaN inf 100% 999999999%".split(),
    *b"x * a/b a/b/c/d / . -5s 1ns 292000d 99Ei ${X} {{x}} Pod Job Node DaemonSet StatefulSet".split(),
    *b"0001-01-01T00:00:00+23:59 1970-01-01T00:00:00Z 9999-12-31T23:59:59-23:59".split(),
    *(b"", b"9" * 5000, b"x" * 300, "²٣".encode(), b"\xff", b"\0", rb"\u0000", rb"\ud800"),
]
_ODD_VALUES = [
    *_ODD_WORDS,
    *(b'"%b"' % word for word in _ODD_WORDS),
    *b'[] {} [null] [[]] [{}] ["x"] [1,2,3] {"x":[]}'.split(),
    b"[" * 2000 + b"]" * 2000,
]


def damaged(data: bytes, random: Random) -> bytes:
    """With a value or a collection replaced, by an odd one or by another of its own, or a line moved or repeated."""
    parts = list(random.choice([_TOKEN, _TOKEN, _TOKEN, _FLAT_COLLECTION]).finditer(data))
    if not parts or random.random() < 0.1:
        return _shuffled(data.splitlines(keepends=True) or [b"\n"], random)
    part = random.choice(parts)
    other = random.choice(_ODD_VALUES) if random.random() < 0.75 else random.choice(parts)[0]
    return data[: part.start()] + other + data[part.end() :]


def _shuffled(lines: list[bytes], random: Random) -> bytes:
    lines[random.randrange(len(lines))] = random.choice([b"", *lines]) + random.choice([b"", *lines])
    return b"".join(lines)
