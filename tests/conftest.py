"""Runs `karpsim` in this process, in an empty folder."""

import json
import sys
from typing import NamedTuple

import pytest

from sim.cli import main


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
