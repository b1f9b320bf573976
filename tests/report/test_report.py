"""Whole reports. Drawing takes seconds, so each test looks at much."""

import re

import pytest
from matplotlib.figure import Figure

import sim
from sim.analysis.history import StoredRun
from sim.model.units import HOUR, MINUTE
from sim.report import write_report
from sim.report.page import Card, Columns, Table, Text, Tiles
from sim.report.runs import DrawnRuns
from sim.report.sections import constraints, findings, loop, overview, page_of, verdict, workloads
from sim.report.time_axis import TimeAxis
from sim.store.memory import MemoryRun
from tests.support.builders import HOSTNAME, RUNS, A, pool, scenario, spread, workload

LOOP = RUNS / "daemonset-late-label-loop.yaml"


def run_of(*inputs, name=None, db=None, **settings):
    named = [{"apiVersion": "karpsim/v1", "kind": "Scenario", "metadata": {"name": name}}] if name else []
    return sim.run(sim.load(*inputs, *named, set=settings), db, command=f"karpsim run {inputs[0]}")


def cut_short(run, to_ms):
    data = MemoryRun(run.scenario, run.machines)
    for record in run.records(to_ms=to_ms):
        data.add(record)
    return StoredRun(data)


def of_kind(kind, blocks):
    return [block for block in blocks if isinstance(block, kind)]


def test_two_runs_make_one_self_contained_page_from_the_database_alone(tmp_path):
    db, path = tmp_path / "runs.db", tmp_path / "both.html"
    run_of("stuck-drift", db=db)
    run_of("stuck-drift", db=db, name=r"<b>$\fixed{$", **{"karpenter.topologyDomains": "reachable"})
    stuck, cured = sim.open(db)
    write_report([stuck, cured], path)
    html = path.read_text()
    in_order = [
        stuck.summary["headline"],
        cured.summary["headline"],
        "unreachable-domain",
        "<h2>",
        "karpsim run stuck-",
    ]
    assert sorted(in_order, key=html.index) == in_order
    assert re.findall("<h2>(.*)</h2>", html) == [
        *(
            "Incidents",
            "Overview",
            "Pods",
            "Nodes",
            "Cost",
            "Topology constraints",
            "Drift",
            "Node lifetimes",
            "Workloads",
        ),
        *("Lookup cost", "Assumptions"),
    ]
    assert {address[:1] for address in re.findall('href="([^"]*)', html)} == {"#"}
    assert {address[:14] for address in re.findall('src="([^"]*)', html)} == {"data:image/png"}
    assert "Karpenter also counts us-east-1c and us-east-1d" in html
    assert "<b>" not in html
    assert len(html) < 1e6


def test_an_unfinished_run_shows_how_far_it_got(tmp_path):
    run = cut_short(run_of("spot-storm"), 120_000)
    write_report([run], tmp_path / "part.md")
    markdown = (tmp_path / "part.md").read_text()
    assert "**UNFINISHED**" in markdown
    assert "| Pods running at the end | 12 |" in markdown
    assert "No findings" not in markdown
    assert sorted(re.findall(r"\]\((.*)\)", markdown)) == sorted(path.name for path in tmp_path.glob("*.png"))


@pytest.mark.filterwarnings("error")
def test_a_run_with_no_time_and_one_with_no_events_are_drawn():
    run = run_of("pinned-spread", duration="0s")
    page = page_of([run, cut_short(run, -1)])
    assert [card.badge for card in of_kind(Card, page.lead)[:2]] == ["unsettled", "unfinished"]
    assert page.title == "1. pinned-spread against 2. pinned-spread"


def test_a_loop_shows_its_period_and_its_two_decisions():
    blocks = list(loop.blocks(DrawnRuns([run_of(LOOP)])))
    assert blocks[0].text.startswith("A cycle takes ")
    assert {row[2].split()[0] for row in of_kind(Table, blocks)[0].rows} == {"Disruption", "Provisioning"}


def test_of_many_constraints_and_workloads_the_worst_come_first(monkeypatch):
    monkeypatch.setattr(constraints, "_picture", lambda _, key, __: key)
    healthy = [workload(f"app-{n}", cpu="10m", **spread(f"app-{n}", HOSTNAME)) for n in range(14)]
    runs = DrawnRuns([run_of("pinned-spread", *healthy)])
    blocks = list(constraints.blocks(runs))
    assert blocks[0].rows[0][:3] == ("deployment/default/metrics", "spread by zone", "unsatisfiable")
    assert of_kind(tuple, blocks)[0][0] == "deployment/default/metrics"
    assert blocks[-1].text.startswith("The 6 worst of 15 constraints are drawn")
    assert of_kind(Text, workloads.blocks(runs))[0].text.startswith("The 12 worst of 15 workloads")


def test_of_many_runs_all_are_listed_and_a_shared_finding_is_shown_once():
    runs = DrawnRuns([run_of("pinned-spread", name=f"seed-{seed}", seed=seed) for seed in range(7)])
    lead, figures = list(verdict.blocks(runs)), list(overview.blocks(runs))
    assert [card.badge for card in of_kind(Card, lead)] == ["stuck"] * 7
    assert [card.badge for card in of_kind(Columns, lead)[0].right] == ["unreachable-domain"]
    assert lead[-1].text == "The figures show the first 6 of these 7 runs."
    table, differences = of_kind(Table, figures)
    assert (len(table.header), of_kind(Tiles, figures)) == (8, [])
    assert differences.rows[0] == ("seed", *"012345")


def test_findings_beyond_the_cards_are_all_listed():
    run = run_of("pinned-spread")
    messages = [f"problem {number}" for number in range(9)]
    run.summary["findings"] = [run.summary["findings"][0] | {"message": message} for message in messages]
    runs = DrawnRuns([run])
    blocks = [*findings.first(runs), *findings.blocks(runs)]
    [further] = of_kind(Table, blocks)
    assert [card.text for card in of_kind(Card, blocks)] + [row[2] for row in further.rows] == messages


def test_an_accepted_finding_is_listed_with_its_reason():
    accept = [{"code": "unreachable-domain", "reason": "the pool is being moved"}]
    [accepted] = of_kind(Table, findings.blocks(DrawnRuns([run_of("pinned-spread", accept=accept)])))
    assert (accepted.title, accepted.rows[0][0], accepted.rows[0][-1]) == (
        "Accepted findings",
        "unreachable-domain",
        "the pool is being moved",
    )


def test_ticks_give_the_time_since_the_start_and_by_the_clock():
    axes = Figure((4, 2)).subplots()
    TimeAxis(2 * HOUR, epoch_ms=23 * HOUR).frame(axes)
    labels = [text.get_text() for text in axes.get_xticklabels()]
    assert labels == ["0s\n23:00", "30m\n23:30", "1h\n00:00", "1h30m\n00:30", "2h\n01:00"]


def test_ready_pods_and_nodes_by_zone_follow_an_outage():
    outage = {"at": "20m", "outage": {"zone": A, "for": "1h", "kill": True}}
    [run] = DrawnRuns([run_of(scenario(outage, duration="2h"), pool(), workload(replicas=3, **spread()))])
    series, dead_ms = run.series, 22 * MINUTE
    assert (series.running.at(dead_ms), series.ready.at(dead_ms), series.ready.last) == (3, 2, 3)
    assert [series.nodes.zones[A].at(at_ms) for at_ms in (19 * MINUTE, dead_ms, 2 * HOUR)] == [1, 0, 1]
