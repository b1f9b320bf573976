"""The table from releases to settings, and its copy in the manual. Running this module rewrites the copy."""

from pathlib import Path

import msgspec
import pytest

import sim
from sim.inputs.settings import paths_of
from sim.model.behavior import Behavior
from sim.model.releases import CHANGES, NEWEST, changes_between, settings_of_release
from sim.model.scenario import KarpenterSettings
from sim.model.values import decoder
from tests.support.builders import pool, summary, workload

PAGE = Path(__file__).parents[2] / "docs" / "upgrades.md"
HEADER = "| Since | Setting | With the change |\n|---|---|---|\n"


def table():
    paths = {name: path for part in ("karpenter", "behavior") for path, name in paths_of(part).items()}
    rows = []
    for change in CHANGES:
        backports = [] if change.only else change.since.split()[1:]
        since = f"[{change.label}]({change.url})" + (f" ({', '.join(backports)})" if backports else "")
        name = paths[change.setting].removeprefix("karpenter.behavior.")
        note = f". It was also so before {change.broken_in}" if change.broken_in != "0.0" else ""
        rows.append(f"| {since} | `{name}` | {change.effect}{note} |\n")
    return HEADER + "".join(rows)


def missing_from(version):
    return {change.setting for change in changes_between(settings_of_release(version, {}, {}), KarpenterSettings())}


def test_the_manual_ends_with_the_current_table():
    assert PAGE.read_text().endswith(table())


def test_every_behavior_setting_has_one_row():
    assert sorted(change.setting for change in CHANGES if change.is_behavior) == sorted(Behavior.__struct_fields__)


def test_the_newest_release_lacks_nothing():
    assert missing_from(NEWEST) == missing_from(f"{NEWEST}.0") == set()


@pytest.mark.parametrize(
    ("setting", "without", "with_it"),
    [
        ("skips_unevictable_pods", "1.0.9 1.1.5 1.3.0 1.3.3", "1.0.10 1.0 1.3.4 1.3 1.4.0"),
        ("drift_takes_empty_nodes", "1.5.0 1.5.3 1.6.2", "1.0 1.4 1.5.4 1.6 1.7.0"),
        ("claims_have_own_ports", "1.4.0 1.12", "1.3 1.13.0"),
        ("domains_by_instance_type", "1.8.4", "1.8.3 1.8.5 1.8"),
        ("domains_by_node_pool", "1.11.0 1.11.2", "1.10 1.11.1 1.11.3 1.11"),
    ],
)
def test_a_patch_has_its_backports_and_a_bare_release_is_its_last_patch(setting, without, with_it):
    versions = [*without.split(), *with_it.split()]
    assert [version for version in versions if setting in missing_from(version)] == without.split()


def test_a_setting_that_is_given_overrides_the_releases_own():
    loaded = sim.load(pool(), set={"karpenter.version": "1.8", "karpenter.behavior.ordersBySaving": True})
    assert (loaded.karpenter.behavior.orders_by_saving, loaded.karpenter.behavior.empty_by_cost) == (True, False)


def test_settings_stored_before_there_were_behaviors_keep_the_rules_that_they_ran_under():
    stored = decoder(KarpenterSettings).decode(msgspec.json.encode({"version": "1.0", "domainLookup": "scan"}))
    assert (stored.behavior, stored.domain_lookup) == (Behavior(), "scan")


def test_a_newer_version_runs_as_the_newest_and_says_so_beside_the_verdict():
    newer, newest = (summary(pool(), workload(), **{"karpenter.version": one}) for one in ("1.99.1", NEWEST))
    assert newer["digest"] == newest["digest"]
    assert (
        newer["headline"]
        == f"{newest['headline']} Karpenter 1.99.1 is newer than karpsim knows, and was simulated as {NEWEST}."
    )


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEADER)[0] + table())
