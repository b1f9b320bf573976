"""The experiments on made-up clusters."""

import pytest

from sim.experiments.scale import EXPERIMENTS, interruption
from sim.experiments.scale.experiment import exponent


def column(series, key):
    return [point[key] for point in series["points"]]


def test_the_exponent_is_the_slope_on_log_log_axes():
    assert exponent([(10, 300), (100, 30_000), (1000, 3_000_000)]) == 2
    assert exponent([(10, 5), (100, 5)]) == 0
    assert exponent([(10, 5), (100, 0)]) is None


@pytest.mark.parametrize("rule", ["spread", "affinity", "anti-affinity"])
def test_a_scan_grows_with_the_nodes_and_node_first_does_not(rule):
    every = EXPERIMENTS["topology"].run([600, 200])["series"]
    scan, node_first = (series for series in every if series["rule"] == rule)
    assert (scan["variant"], scan["exponent"]) == ("scan", pytest.approx(1, abs=0.03))
    assert (node_first["variant"], node_first["exponent"]) == ("node-first", 0)
    assert column(node_first, "examined") == column(node_first, "calls")


def test_each_pod_of_a_spread_tries_one_more_node():
    scan = EXPERIMENTS["topology"].run([100])["series"][0]
    assert (column(scan, "calls"), column(scan, "examined"), scan["exponent"]) == ([55], [5500], None)


def test_a_poll_lists_every_claim_and_node_and_an_index_finds_two_objects_a_message():
    listing, indexed = EXPERIMENTS["interruption"].run([100, 400])["series"]
    assert (listing["variant"], listing["exponent"], column(listing, "examined")) == ("list", 1, [5 * 200, 20 * 800])
    assert (indexed["variant"], indexed["exponent"], column(indexed, "examined")) == ("indexed", 0, [100, 400])
    assert column(listing, "drainSeconds")[1] > column(indexed, "drainSeconds")[1]


def test_messages_handled_after_the_notice_are_late(monkeypatch):
    monkeypatch.setattr(interruption, "NOTICE_MS", 1000)
    document = EXPERIMENTS["interruption"].run([100, 400])
    assert [column(series, "late") for series in document["series"]] == [[0, 30], [0, 0]]
    assert "notice at 400 nodes: 30 of 200 instances" in document["conclusions"][0]


def test_both_kinds_of_domains_do_the_same_work_so_that_only_the_filter_is_timed():
    all_pools, reachable = EXPERIMENTS["domains"].run([2, 5])["series"]
    assert column(all_pools, "nodeClaims") == column(reachable, "nodeClaims") == [6, 15]
    assert column(all_pools, "examined") == column(reachable, "examined")
    assert column(reachable, "types") == [16, 40]
    assert min(column(reachable, "peakBytes")) > 0
