"""Output files: written whole or not at all, and never over an input or a database."""

import contextlib
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from sim import guard
from sim.inputs.files.streams import SUFFIXES
from sim.model.errors import InputError

AnyPath = str | os.PathLike[str]

_SQLITE = b"SQLite format 3\0"
_SQLITE_LOG = re.compile(r"-(wal|shm|journal)$")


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
        if _is_database(target) or _is_database(Path(_SQLITE_LOG.sub("", str(target)))):
            raise InputError(
                "is a database or a part of one, and will not be overwritten; name another file", str(path)
            )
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


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _is_read_through(target: Path, given: Path) -> bool:
    """Whether the input `given` is the target, or is a folder from which the target would be read."""
    if given.is_dir():
        return target.exists() and given in target.parents and target.suffix.lower() in SUFFIXES
    return target == given or (target.exists() and given.exists() and target.samefile(given))
