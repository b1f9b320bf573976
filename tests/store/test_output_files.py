"""Output files are whole or absent, and never replace an input."""

import errno
import os

import pytest

from sim import InputError
from sim.store.files import write_whole


@pytest.fixture
def existing(tmp_path):
    (tmp_path / "pools.yaml").write_text("before")
    return tmp_path / "pools.yaml"


def test_a_file_is_replaced_and_keeps_its_mode(existing):
    existing.chmod(0o640)
    write_whole(existing, "après")
    assert (existing.read_bytes(), existing.stat().st_mode & 0o777) == ("après".encode(), 0o640)
    assert list(existing.parent.iterdir()) == [existing]


def test_a_failed_write_leaves_what_was_there(existing, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_whole(existing, "after")
    assert (existing.read_text(), list(existing.parent.iterdir())) == ("before", [existing])


def test_an_input_is_not_overwritten_under_any_name(existing, tmp_path):
    (tmp_path / "soft").symlink_to(existing)
    (tmp_path / "hard").hardlink_to(existing)
    for output, given in [(existing, existing), (tmp_path / "soft", existing), (tmp_path / "hard", existing)]:
        with pytest.raises(InputError, match="is an input"):
            write_whole(output, "after", [given])
    assert existing.read_text() == "before"


def test_an_input_folder_guards_only_what_is_read_from_it(existing, tmp_path):
    with pytest.raises(InputError, match="is an input"):
        write_whole(existing, "after", [tmp_path])
    for _ in range(2):
        write_whole(tmp_path / "report.html", "page", [tmp_path])


@pytest.mark.parametrize(("name", "cause"), [(".", "not a regular file"), ("a/b", "folder does not exist")])
def test_a_place_that_cannot_be_written_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        write_whole(tmp_path / name, "")
