"""Incidents, the history of constraints, and findings about the past."""

import random
import shutil
from pathlib import Path

import pytest

import sim
from sim.analysis.finding_groups import condensed
from sim.analysis.history import StoredRun
from sim.analysis.incident_text import account
from sim.cli.summary_text import summary_lines
from sim.engine import simulate
from sim.runner import summary_of
from sim.store.memory import MemoryRun
from tests.support.builders import (
    CAPACITY,
    HOSTNAME,
    ZONE,
    A,
    one_of,
    pdb,
    pool,
    scale,
    scenario,
    spread,
    summary,
    workload,
)
from tests.support.random_scenarios import random_scenario
from tests.support.stories import TYPE

WEB = "deployment/default/web"
ZONE_LOST = {"at": "20m", "outage": {"zone": A, "for": "1h", "kill": True}}
DRIFT = {"at": "10m", "drift": {}}


def restart(at, name="web"):
    return {"at": at, "restart": {"target": f"deployment/default/{name}"}}


def drill(allowed=1, **options):
    small, web = pool("general", one_of(TYPE, "m6i.xlarge")), workload(replicas=6, cpu=3, **spread(**options))
    return summary(scenario(ZONE_LOST, duration="2h"), small, web, pdb(maxUnavailable=allowed))


def causes(incident):
    return [delay["cause"] for delay in incident["heldBy"]]


def test_a_hard_spread_holds_the_recovery_until_the_zone_is_back():
    found = drill()
    [outage], [constraint] = found["incidents"], found["constraints"]
    assert (outage["kind"], outage["atSeconds"]) == ("outage", 1200)
    assert 3600 < outage["recoveredAfterSeconds"] < 3900
    [web], held = outage["workloads"], outage["heldBy"][0]
    assert (web["workload"], web["lowestReady"], web["desired"], web["downSeconds"]) == (WEB, 4, 6, 0)
    assert web["shortSeconds"] == pytest.approx(outage["recoveredAfterSeconds"] - 50)
    assert (held["object"], held["field"]) == (WEB, "spec.template.spec.topologySpreadConstraints[0]")
    assert outage["extraCost"] < 0
    assert constraint["status"] == "satisfied"
    assert constraint["unsatisfiableSeconds"] == held["seconds"] >= constraint["skewedSeconds"] > 3000
    assert 3600 < constraint["convergence"][0]["convergedAfterSeconds"] <= outage["recoveredAfterSeconds"]


@pytest.mark.parametrize(("allowed", "code"), [(1, "below-pdb"), ("50%", "workload-short")])
def test_a_finding_about_the_past_names_what_held_the_pods_then(allowed, code):
    [finding] = drill(allowed)["findings"]
    assert finding["code"] == code
    assert finding["field"] == "spec.template.spec.topologySpreadConstraints[0]"
    assert "ScheduleAnyway" in finding["advice"]


def test_a_soft_spread_recovers_in_minutes_and_stays_skewed():
    found = drill(whenUnsatisfiable="ScheduleAnyway")
    [outage], [constraint] = found["incidents"], found["constraints"]
    assert outage["recoveredAfterSeconds"] < 600
    assert causes(outage)[0] == "unreachable-nodes"
    assert (constraint["status"], constraint["unsatisfiableSeconds"]) == ("skewed", 0)
    assert constraint["skewedSeconds"] > 5000
    assert constraint["convergence"] == [{"incident": 0, "convergedAfterSeconds": None}]


def test_a_drift_costs_its_overlap_and_takes_a_single_replica_to_zero():
    [drift] = summary(scenario(DRIFT), pool(), workload())["incidents"]
    assert (drift["kind"], drift["nodes"], causes(drift)[0]) == ("drift", 1, "replacement")
    assert 0 < drift["recoveredAfterSeconds"] < 300
    assert drift["workloads"][0]["downSeconds"] == drift["workloads"][0]["shortSeconds"] > 0
    assert drift["extraCost"] > 0


def test_a_blocked_drift_never_recovers_and_says_why():
    [drift] = summary(scenario(DRIFT, duration="1h"), pool(), workload(), pdb(maxUnavailable=0))["incidents"]
    assert (drift["recoveredAfterSeconds"], drift["workloads"]) == (None, [])
    assert drift["heldBy"][0]["ongoing"]
    assert "PDB" in drift["heldBy"][0]["message"]


def test_interruptions_close_in_time_are_one_wave_whose_delays_end_with_it():
    waves = [{"at": at, "interrupt": {"count": 1}} for at in ("10m", "11m", "40m")]
    spot, web = pool("general", one_of(CAPACITY, "spot")), workload(replicas=6, **spread())
    found = summary(scenario(*waves, duration="1h"), spot, web, pdb(maxUnavailable=0))["incidents"]
    assert [(one["kind"], one["atSeconds"], one["nodes"]) for one in found] == [
        ("interruption", 600, 2),
        ("interruption", 2400, 1),
    ]
    assert causes(found[1])[0] == "blocked-drain"
    assert all(delay["seconds"] <= one["recoveredAfterSeconds"] for one in found for delay in one["heldBy"])


def test_an_unhealthy_node_is_an_incident_until_it_is_healthy():
    unhealthy = {"at": "10m", "unhealthy": {"count": 1, "for": "3m"}}
    [failure] = summary(scenario(unhealthy), pool(), workload())["incidents"]
    assert (failure["kind"], failure["recoveredAfterSeconds"]) == ("node-failure", 180)
    assert (failure["workloads"][0]["downSeconds"], causes(failure)) == (180, ["unhealthy-nodes"])


def test_the_start_and_a_small_scale_up_are_no_incidents_but_a_rollout_and_a_large_one_are():
    steps = scale("10m", "web", 11), restart("20m"), scale("30m", "web", 40)
    rollout, growth = summary(scenario(*steps), pool(), workload(replicas=10))["incidents"]
    assert (rollout["kind"], rollout["atSeconds"], growth["kind"], growth["atSeconds"]) == (
        *("rollout", 1200),
        *("scale-up", 1800),
    )
    assert rollout["recoveredAfterSeconds"] > 0
    assert (growth["description"], causes(growth)[0]) == ("scale-up of web by 29 pods", "node-startup")


def test_a_scale_up_is_held_by_a_limit_that_was_raised_later():
    raised = {"at": "40m", "patch": {"target": "nodepool/general", "merge": {"spec": {"limits": {"cpu": 1000}}}}}
    [growth] = summary(scenario(scale("10m", "web", 40), raised), pool(limits={"cpu": 16}), workload())["incidents"]
    assert 1800 < growth["recoveredAfterSeconds"] < 2100
    assert (growth["heldBy"][0]["object"], growth["heldBy"][0]["field"]) == ("nodepool/general", "spec.limits.cpu")


def test_an_outage_that_stops_no_node_counts_only_if_pods_need_its_capacity():
    outage, in_a = {"at": "10m", "outage": {"zone": A, "for": "30m"}}, pool("general", one_of(ZONE, A))
    [unfelt] = summary(scenario(outage), in_a, workload())["incidents"]
    [felt] = summary(scenario(outage, scale("15m", "web", 3)), in_a, workload())["incidents"]
    assert (unfelt["recoveredAfterSeconds"], unfelt["workloads"], unfelt["heldBy"]) == (0, [], [])
    assert felt["recoveredAfterSeconds"] > 1800
    assert causes(felt)[0] == "no-capacity"


def test_pods_that_were_stuck_before_do_not_keep_an_incident_from_recovering():
    deleted = {"at": "20m", "interrupt": {"kind": "terminated", "count": 1}}
    found = summary(scenario(deleted), pool(), workload(replicas=5, **spread(minDomains=9)))
    assert found["verdict"] == "stuck"
    assert 0 < found["incidents"][0]["recoveredAfterSeconds"] < 600


@pytest.mark.parametrize("seed", range(12))
def test_a_stored_run_gains_the_same_incidents_and_observing_changes_no_event(seed):
    manifests, spec = random_scenario(random.Random(seed))
    run = sim.run(given := sim.load(*manifests, set=spec))
    data = MemoryRun(run.scenario, run.machines)
    without = summary_of(given, data.add)
    assert "incidents" not in without
    assert StoredRun(data.finish(condensed(without) | {"expectations": []})).summary == run.summary
    assert simulate(given, lambda _: None).digest == run.summary["digest"]


def test_the_runs_of_the_first_release_have_incidents(tmp_path):
    runs = list(sim.open(shutil.copy(Path(__file__).parents[1] / "store" / "format-0001.db", tmp_path)))
    finished = [run for run in runs if run.verdict]
    assert not any("incidents" in run.stored_summary for run in runs)
    assert [incident["kind"] for run in finished for incident in run.summary["incidents"]]


def test_the_verdict_says_that_nothing_is_stuck_only_if_that_is_so():
    growing = scenario(scale("10m", "web", 9), duration="10m5s")
    routine, stuck = (summary(growing, pool(), workload(), *more) for more in ((), [workload("huge", cpu=5000)]))
    assert routine["verdict"] == stuck["verdict"] == "unsettled"
    assert routine["headline"].startswith("Nothing is stuck.")
    assert stuck["headline"].startswith("Time ran out")


def test_a_long_summary_is_abridged_to_one_screen():
    names = [f"app-{number}" for number in range(30)]
    steps = [restart(f"{10 + number}m", name) for number, name in enumerate(names)]
    found = summary(scenario(*steps), pool(), *(workload(name, 3, **spread(name)) for name in names))
    found |= {"pods": found["pods"] | {"evicted": 22_680}, "unmodelled": [f"feature {n}" for n in range(40)]}
    brief, whole = ([getattr(line, "text", line) for line in summary_lines(found, whole=w)] for w in (False, True))
    assert len(brief) <= 50 < len(whole)
    assert all(any(part in line for line in brief) for part in ("27 rollouts", "22,680 evictions", "40 unmodelled"))
    assert "  - feature 39" in whole


def test_a_spread_over_nodes_is_skewed_only_while_an_empty_node_is_there():
    small, soft = pool("general", one_of(TYPE, "m6i.xlarge")), spread(key=HOSTNAME, whenUnsatisfiable="ScheduleAnyway")
    web = workload(replicas=4, cpu="1500m", **soft)
    steps = scale("10m", "guest", 1), scale("20m", "guest", 0)
    settings = {"karpenter.preferencePolicy": "Ignore"}
    [constraint] = summary(scenario(*steps), small, web, workload("guest", 0, cpu=3), **settings)["constraints"]
    assert (constraint["status"], [*constraint["counts"].values()]) == ("satisfied", [2, 2])
    assert 600 < constraint["skewedSeconds"] < 780


@pytest.mark.parametrize(("seconds", "is_told"), [(3000, True), (900, False)])
def test_a_second_delay_is_told_if_it_was_about_as_long_as_the_first(seconds, is_told):
    delays = [("a volume", 3300), ("a spread", seconds)]
    held_by = [{"message": text, "seconds": length, "ongoing": False, "workloads": []} for text, length in delays]
    text = account({"workloads": [], "heldBy": held_by})
    assert text == "Recovery waited for 55m: a volume." + " It also waited for 50m: a spread." * is_told
