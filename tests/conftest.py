"""What all tests share, such as a fixture that runs `karpsim` in this process, in an empty folder."""

import gc
import json
import sys
from typing import NamedTuple

import pytest

from sim.cli import main


def pytest_collection_finish():
    """The collected tests and their recordings last to the end, so the garbage collector need not walk them again."""
    gc.freeze()


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def karpsim(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KARPSIM_DB", raising=False)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["karpsim", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        return Done(caught.value.code, *capsys.readouterr())

    return call
