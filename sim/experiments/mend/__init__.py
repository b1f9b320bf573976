"""For each finding, propose changes to what the user owns, simulate each, and keep those that work.

`cures` lists the changes to try for each kind of cause. `pods`, `pools`, `containers`, `node_classes` and `startup`
write them as the proposals of `edits`, each from one `case`. `search` is the thorough search of `karpsim mend`.
`proofs` is the brief one with which `karpsim run` tests its advice, and `trial` is one of its results.
"""

from sim.experiments.mend.search import mend

__all__ = ["mend"]
