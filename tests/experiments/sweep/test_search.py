"""Searching a small cluster with a planted waste, and the same cluster without it."""

from pathlib import Path

import pytest
import yaml

import sim
from sim.experiments.sweep import advice
from sim.experiments.sweep.goal import parse_goal
from sim.experiments.sweep.knobs import knobs_of
from sim.experiments.sweep.patch import patch_of
from sim.experiments.sweep.running import RunQueue
from sim.experiments.sweep.search import Search
from sim.experiments.sweep.search_budget import SearchBudget
from sim.experiments.sweep.variants import SweepInputs
from sim.experiments.sweep.workers import attempt, in_this_process
from sim.report.sweep import page_of
from sim.store.database import Database
from sim.store.results import Results
from tests.support import builders
from tests.support.builders import CAPACITY, one_of, workload

DAILY = Path(__file__).with_name("daily.yaml")
POOL = "nodepool/general"
AFTER = f"{POOL}:spec.disruption.consolidateAfter"
REQUIREMENTS = f"{POOL}:spec.template.spec.requirements"


def search(settings=None, varied=None, minimize="cost.total", require=(), runs=22, workers=in_this_process, store=None):
    source = SweepInputs([DAILY], settings or {})
    goal = parse_goal(source.as_given, minimize, require, ())
    with RunQueue(workers, store) as queue:
        return Search(source, varied or {}, goal, SearchBudget.of(runs)).run(queue)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Results(Database(tmp_path_factory.mktemp("search") / "runs.db", create=True), "sweep")


@pytest.fixture(scope="module")
def found(store):
    return search(store=store)


def test_a_planted_waste_is_cured_and_confirmed_on_unseen_seeds(found):
    recommended = found.recommendation.to_dict()
    assert (AFTER in recommended["set"], recommended["confirmed"], found.runs <= 22) == (True, True, True)
    assert not set(recommended["seeds"]) & set(found.explored.seeds)
    assert any(len(one.sample.runs) == 1 for one in found.candidates), "poor candidates get no second seed"
    assert "evictions from 0 to " in " ".join(advice.sentences(found.recommendation, found))
    assert len(page_of(found.recommendation, "karpsim sweep", found).pictures) == 2


def test_the_patch_has_the_claimed_effect_under_another_seed(found):
    patch = patch_of(SweepInputs([DAILY]), found.recommendation.row.sample.variant.values)
    before, after = (
        sim.run(sim.load(DAILY, *more, set={"seed": 99})).summary["cost"]["total"]
        for more in ([], yaml.safe_load_all(patch.text))
    )
    claimed = found.recommendation.to_dict()
    assert after < before / 2
    assert (before, after) == pytest.approx([claimed[one]["cost"]["mean"] for one in ("baseline", "measures")], 0.02)


def test_a_repeated_search_simulates_nothing(found, store):
    def none(_):
        yield pytest.fail("a run was simulated")

    assert search(store=store, workers=none).to_dict() == found.to_dict()


def test_the_answer_does_not_depend_on_the_order_in_which_runs_end(found):
    def last_first(scenarios):
        ended = set()
        while left := set(range(len(scenarios))) - ended:
            ended.add(max(left))
            yield max(left), attempt(scenarios[max(left)])

    assert search(workers=last_first).to_dict() == found.to_dict()


def test_with_nothing_to_gain_no_change_is_recommended():
    cheapest = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["c6a.xlarge"]}
    found = search({"timeline": [], f"{REQUIREMENTS}[1]": cheapest, "duration": "2h"})
    assert len(found.candidates) > 3
    assert (found.recommendation.settings, found.recommendation.to_dict()["confirmed"]) == ({}, False)
    assert advice.sentences(found.recommendation, found)[0] == "Keep what you have."


def test_a_saving_that_breaks_a_requirement_is_named_and_not_recommended(store):
    found = search(varied={AFTER: ["2m", "Never"]}, require=["pods.evicted<=0"], store=store)
    assert (found.recommendation.settings, len(found.candidates)) == ({}, 2)
    assert "but pods.evicted is " in " ".join(advice.sentences(found.recommendation, found))


def test_a_figure_that_no_run_has_is_refused_before_the_search(store):
    with pytest.raises(sim.InputError, match=r"workloads has no nothing\.evicted; it has deployment/default/web"):
        search(minimize="workloads.nothing.evicted", store=store)
    with pytest.raises(sim.InputError, match="no run of the input has a number there"):
        search(minimize="shortSeconds", store=store)


def pool(name, weight, capacity_type):
    requirement = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": [capacity_type]}
    spec = {"weight": weight, "template": {"spec": {"requirements": [requirement]}}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def knobs(*more, settings=None):
    source = SweepInputs([DAILY, *more], settings or {})
    return {knob.name: knob.choices for knob in knobs_of(source.as_given, source.manifests(), {"general": 1})}


def test_no_weight_ranks_a_spot_pool_above_an_on_demand_one():
    between = knobs(pool("spot-a", 1, "spot"), pool("on-demand", 5, "on-demand"), pool("spot-b", 9, "spot"))
    assert not [name for name in between if "spot" in name]
    assert list(knobs(pool("spot-a", 5, "spot"), pool("spot-b", 9, "spot"))["NodePool spot-a weight"]) == ["10"]


def test_no_size_is_too_small_for_a_pod_and_no_scheduled_budget_is_touched():
    budgets = [{"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}, {"nodes": "10%"}]
    settings = {
        f"{REQUIREMENTS}[2].values": ["8", "32"],
        f"{POOL}:spec.disruption.budgets": budgets,
        "deployment/web:spec.template.spec.containers[0].resources.requests.cpu": 10,
    }
    picked = knobs(settings=settings)
    assert next(name for name in picked["NodePool general node size"] if "most" in name) == "at most 16 CPUs"
    assert picked["NodePool general budget"]["20%"] == {f"{POOL}:spec.disruption.budgets[1].nodes": "20%"}


def test_a_misspelt_path_is_refused_as_soon_as_today_has_run():
    with pytest.raises(sim.InputError, match="did you mean general"):
        search(require=["cost.byNodePool.genral<=5"])


@pytest.mark.parametrize("nodes", ["0", "0%"])
def test_a_budget_of_zero_is_a_freeze_and_is_not_lifted(nodes):
    assert "NodePool general budget" not in knobs(settings={f"{POOL}:spec.disruption.budgets": [{"nodes": nodes}]})


def sizes(*manifests):
    source = SweepInputs(manifests)
    picked = knobs_of(source.as_given, source.manifests(), {"general": 1})
    return next([*knob.choices] for knob in picked if knob.setting == "node size")


def test_no_size_rules_out_the_type_that_a_pod_selects():
    pinned = workload(nodeSelector={"node.kubernetes.io/instance-type": "m6i.4xlarge"})
    assert "at most 8 CPUs" in sizes(builders.pool(), workload())
    assert next(name for name in sizes(builders.pool(), pinned) if "most" in name) == "at most 16 CPUs"


def test_no_size_draws_a_pod_from_a_pool_of_another_kind():
    small = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "Lt", "values": ["5"]}
    spot, large = builders.pool("general", one_of(CAPACITY, "spot"), small), workload(cpu=12)
    assert "at most 16 CPUs" in sizes(spot, builders.pool("other", one_of(CAPACITY, "spot")), large)
    assert [name for name in sizes(spot, builders.pool("other"), large) if "most" in name] == ["at most 8 CPUs"]
