"""Output files: written whole or not at all, and never over an input."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from sim import guard
from sim.model.errors import InputError

AnyPath = str | os.PathLike[str]

_READ_FROM_FOLDERS = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".gz")


def check_output(path: Path, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a path that cannot or must not be written. Call it before long work, so that none is wasted."""
    guard.declare(path, "write")
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            raise InputError("is not a regular file, so it cannot be written", str(path))
        if not target.parent.is_dir():
            raise InputError("its folder does not exist", str(path))
        if not os.access(target.parent, os.W_OK):
            raise InputError("its folder cannot be written", str(path))
        if any(_is_read_through(target, Path(os.path.realpath(given))) for given in inputs):
            raise InputError("is an input, and will not be overwritten", str(path))
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None


def write_whole(path: Path, content: str | bytes, inputs: Iterable[AnyPath] = ()) -> None:
    """Text is written as UTF-8."""
    with writing(path, inputs) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


@contextlib.contextmanager
def writing(path: Path, inputs: Iterable[AnyPath] = ()) -> Iterator[BinaryIO]:
    """Whatever happens, `path` holds either what it held before or all that was written."""
    check_output(path, inputs)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".karpsim-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _is_read_through(target: Path, given: Path) -> bool:
    """The input `given` is the target, or is a folder whose reading takes the target in."""
    if given.is_dir():
        return target.exists() and given in target.parents and target.suffix.lower() in _READ_FROM_FOLDERS
    return target == given or (target.exists() and given.exists() and target.samefile(given))
