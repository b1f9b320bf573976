"""karpsim: a flight simulator for Karpenter, the Kubernetes node autoscaler."""

import importlib
from typing import TYPE_CHECKING

from sim.model.errors import InputError
from sim.version import VERSION

if TYPE_CHECKING:
    from sim.api import load, open, plan, run

__version__ = VERSION
__all__ = ["InputError", "__version__", "load", "open", "plan", "run"]

if not TYPE_CHECKING:  # a type checker that saw __getattr__ would accept every misspelt name

    def __getattr__(name: str) -> object:
        """The simulator loads on first use, so that `karpsim --help` is quick."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module("sim.api"), name)

    def __dir__() -> list[str]:
        return __all__
