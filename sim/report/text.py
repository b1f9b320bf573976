"""Keeping users' text as text, in a page and in a figure."""

import re

from sim.model.text import printable

_LONGEST = 2000
_MARKUP = re.compile(r"[\\`*_\[\]|~$#]|:(?=//|\w+:)|(?<=www)\.|^[-+](?=[ -])")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# A chat or a forge would notify whoever is named after an @, even an escaped one; a word joiner prevents that.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8288;"})


def one_line(text: str, longest: int = _LONGEST) -> str:
    """With control characters spelled out, and the middle cut from one that is too long."""
    text = printable(" ".join(text.split()))
    head = longest // 2
    return text if len(text) <= longest else f"{text[:head]}…{text[head + 1 - longest :]}"


def markdown(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", one_line(text))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped).translate(_ENTITIES)


def code_lines(text: str) -> str:
    return "\n".join(one_line(line, 10 * _LONGEST) for line in text.split("\n"))


def fenced(text: str) -> str:
    """A Markdown code block, in a fence longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{code_lines(text)}\n{fence}"


def label(text: str, longest: int = 40) -> str:
    """For a figure. A legend would drop a label that starts with an underscore."""
    shown = one_line(text, longest)
    return f" {shown}" if shown.startswith("_") else shown
