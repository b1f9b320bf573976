"""Every piece of advice that a run marks as proved is applied as a user would, and must have the stated effect."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

import sim
from sim import runner
from sim.analysis.finding_groups import every_finding
from sim.experiments.mend.proofs import Prover
from sim.inputs import parse_assignments, shipped_scenarios

pytestmark = pytest.mark.benchmark

CASES = Path(__file__).parents[1] / "cases"
MIDSIZE = Path(__file__).parents[3] / "shared" / "data" / "midsize"


def shipped():
    return [(name, [name], {}) for name in sorted(shipped_scenarios())]


def cases():
    """Those that simulate some files, with or without `--set` and `--duration`."""
    for path in sorted(CASES.glob("*/*/case.yaml")):
        case = yaml.safe_load(path.read_text())
        command, *words = map(str, case.get("before") or case["command"])
        if command in ("run", "mend") and case["expect"]["exit"] == 0 and not case.get("links"):
            options = list(pairwise(words))
            values = {value for option, value in options if option.startswith("--")}
            settings = parse_assignments(value for option, value in options if option == "--set")
            settings |= {option[2:]: value for option, value in options if option == "--duration"}
            files = [path.parent / word for word in words if not word.startswith("--") and word not in values]
            if {word for word in words if word.startswith("--")} <= {"--set", "--duration"}:
                yield path.parent.name, files, settings


def midsize():
    if not MIDSIZE.exists():
        pytest.skip("needs the midsize cluster")
    return [("midsize", [MIDSIZE / name for name in ("dump.json.gz", "values.yaml", "drill.yaml")], {})]


def has_stated_effect(finding, inputs, settings):
    proof = finding["proof"]
    changed = sim.load(*inputs, *yaml.safe_load_all(proof["patch"]), set=settings | parse_assignments(proof["set"]))
    after = sim.run(changed).summary
    same = (one for one in every_finding(after) if (one["code"], one["cause"]) == (finding["code"], finding["cause"]))
    is_gone = not any({*one["affected"]} & {*finding["affected"]} for one in same)
    helped = proof["extraHourly"] < 0 if finding["code"] == "missed-saving" else is_gone
    return helped and (after["verdict"], after["cost"]["hourly"]) == (proof["verdict"], proof["costHourly"])


@pytest.mark.parametrize("source", [shipped, cases, midsize])
def test_proved_advice_has_its_stated_effect(source):
    counts, wrong = Counter(), []
    for name, inputs, settings in source():
        prover = Prover(inputs, settings, {})
        for finding in runner.run(prover.scenario, revise=prover.revised).summary["findings"]:
            tried = "tried and not proved" if finding["proof"] else "not proved"
            counts["proved" if finding["proved"] else tried if finding["advice"] else "withheld"] += 1
            if finding["proved"] and not has_stated_effect(finding, inputs, settings):
                wrong.append((name, finding["proof"]["change"]))
    print(f"\nadvice in {source.__name__}: {dict(counts)}")
    assert counts["proved"]
    assert wrong == []
