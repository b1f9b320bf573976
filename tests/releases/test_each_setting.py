"""For every setting in the table of releases, an input on which that setting alone changes the outcome."""

from pathlib import Path

import pytest
from msgspec.structs import replace

import sim
from sim.inputs.settings import paths_of
from sim.model.behavior import LABEL_SETTINGS
from sim.model.releases import CHANGES
from sim.model.timeline import SpotPrice, SpotPrices
from sim.model.units import DOLLAR
from tests.support import builders
from tests.support.builders import (
    CAPACITY,
    FAMILY,
    HOSTNAME,
    PROTECTED,
    ZONE,
    A,
    B,
    C,
    apart,
    one_of,
    pool,
    scale,
    spread,
    workload,
)
from tests.support.stories import (
    TYPE,
    Story,
    catalog,
    instance_type,
    managed,
    manifest,
    node,
    pod,
    reserved_offering,
)

CASES = Path(__file__).parents[1] / "cases" / "releases"
PATHS = {name: path for part in ("karpenter", "behavior") for path, name in paths_of(part).items()}
TIMING = {"register": "20s", "ready": "10s", "podStart": "5s"}
PORT = {"containers": [{"name": "main", "ports": [{"hostPort": 80}], "resources": {"requests": {"cpu": "100m"}}}]}
LIFECYCLE = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
EXAMPLES = {}
"""For each setting: what to ask under a value of it, the answer without the upstream change, and the answer with it."""


def example(setting, *, before, after):
    def register(ask):
        EXAMPLES[setting] = (ask, before, after)
        return ask

    return register


class Trial:
    """Loads inputs under one value of one setting."""

    def __init__(self, change, *, undone):
        value = f"{change.before}ms" if change.setting.endswith("_ms") else change.before
        self._set = {PATHS[change.setting]: value} if undone else {}

    def load(self, *inputs, timeline=(), aws=False, **spec):
        flat = [one for given in inputs for one in (given if isinstance(given, list) else [given])]
        spec = {"start": "2026-01-05T00:00:00Z", **spec, "timing": TIMING | spec.get("timing", {})}
        return sim.load(*([] if aws else [catalog()]), *flat, builders.scenario(*timeline, **spec), set=self._set)

    def run(self, *inputs, **spec):
        return self._checked(self.load(*inputs, **spec))

    def plan(self, *inputs, **spec):
        return sim.plan(self.load(*inputs, **spec)).to_dict()

    def claims(self, *inputs, **spec):
        return self.plan(*inputs, **spec)["provision"]["nodeClaims"]

    def run_case(self, name):
        return self._checked(sim.load(CASES / name / "scenario.yaml", set=self._set)).figures

    def plan_case(self, name):
        return sim.plan(sim.load(CASES / name / "scenario.yaml", set=self._set)).to_dict()

    def _checked(self, loaded):
        story = Story(loaded)
        assert story.problems == []
        return story


def waiting(name, cpu=1, **spec):
    """A pod that kube-scheduler has found no node for."""
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    return pod(name, cpu=cpu, **spec) | {"status": {"phase": "Pending", "conditions": [condition]}}


def prefers(*expressions):
    term = {"weight": 1, "preference": {"matchExpressions": list(expressions)}}
    return {"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}}


def with_volume(claim_metadata=None, volume_metadata=None, zones=(A,)):
    terms = [{"matchExpressions": [one_of(ZONE, zone)]} for zone in zones]
    volume = {"csi": {"driver": "ebs", "volumeHandle": "v"}, "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}
    bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}, **(claim_metadata or {})}
    return [
        manifest("v1", "PersistentVolume", "disk", volume_metadata, spec=volume),
        manifest("v1", "PersistentVolumeClaim", "data", bound, spec={"volumeName": "disk"}, status={"phase": "Bound"}),
        waiting("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]),
    ]


def node_class(**spec):
    spec = {"amiSelectorTerms": [{"alias": "al2023@latest"}], **spec}
    return manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec=spec)


def types_in(plan):
    return [sorted(claim["instanceTypes"]) for claim in plan["provision"]["nodeClaims"]]


def nodes_in(plan):
    return [command["nodes"] for command in plan["disrupt"]["commands"]]


def _run_case(setting, name, section, key, before, after):
    example(setting, before=before, after=after)(lambda trial: trial.run_case(name)[section][key])


def _plan_case(setting, name, read, before, after):
    example(setting, before=before, after=after)(lambda trial: read(trial.plan_case(name)))


_BOTH, _LARGER = [["m5.large", "m5.xlarge"]], [["m5.xlarge"]]
_run_case("drain_waits_for_tiers", "drain-tiers-1.0", "pods", "evicted", 2, 1)
_run_case("terminating_nodes_free_budget", "budget-while-terminating-1.1", "pods", "evicted", 1, 3)
_run_case("reads_spread_policies", "spread-honours-taints-1.3", "pods", "running", 2, 6)
_run_case("skips_unevictable_pods", "unevictable-pod-1.4", "nodes", "launched", 2, 1)
_run_case("drift_takes_empty_nodes", "empty-drifted-node-1.7", "nodes", "running", 1, 0)
_run_case("overlapping_pdbs_block", "two-pdbs-1.7", "nodes", "launched", 2, 1)
_run_case("stops_at_node_limit", "node-limit-1.11", "nodes", "running", 3, 2)
_run_case("reads_do_not_disrupt_durations", "do-not-disrupt-duration-1.12", "pods", "evicted", 1, 0)
_plan_case("tries_every_daemon_term", "daemon-second-term-1.2", types_in, _BOTH, _LARGER)
_plan_case("counts_pod_level_resources", "pod-level-resources-1.8", types_in, _BOTH, _LARGER)
_plan_case("daemons_by_instance_type", "daemon-per-type-1.14", types_in, _LARGER, _BOTH)
_plan_case("ignores_eviction_soft", "eviction-soft-1.9", types_in, _LARGER, _BOTH)
_plan_case("volumes_narrow_only_nodes", "volume-and-spread-1.9", lambda plan: len(types_in(plan)), 0, 1)
_plan_case("claims_have_own_ports", "shared-host-port-1.13", lambda plan: len(types_in(plan)), 1, 3)
_plan_case("orders_by_saving", "consolidation-order-1.14", nodes_in, [["node-1"]], [["node-2"]])
_plan_case("destinations_must_settle", "settling-destination-1.14", nodes_in, [["node-1"]], [])
_plan_case(
    "emptiness_before_drift",
    "emptiness-before-drift-1.5",
    lambda plan: [(one["reason"], len(one["nodes"])) for one in plan["disrupt"]["commands"]],
    [("Drifted", 2)],
    [("Empty", 2)],
)


@example("defaults_disruption_block", before=1, after=0)
def nodes_left_in_a_pool_with_no_disruption_block(trial):
    bare = pool()
    del bare["spec"]["disruption"]
    return trial.run(bare, workload(), timeline=[scale("5m", "web", 0)]).figures["nodes"]["running"]


@example("domain_lookup", before=True, after=False)
def a_lookup_walks_every_hostname(trial):
    counters = trial.run(pool(), workload(replicas=8, **spread(key=HOSTNAME))).outcome.counters
    return counters.domains_examined > 2 * counters.domain_calls


@example("interruption_lookup", before=6, after=2)
def objects_examined_for_one_message(trial):
    story = trial.run(pool(), workload(replicas=3, cpu=7), timeline=[{"at": "5m", "interrupt": {"kind": "stopped"}}])
    return story.outcome.counters.interruption_examined


@example("batches_each_pod_once", before=62, after=17)
def second_of_the_first_launch_under_a_long_batch(trial):
    story = trial.run(pool(), workload(), karpenter={"batchIdleDuration": "15s", "batchMaxDuration": "1m"})
    return story.times("InstanceLaunched")[0]


@example("repairs_more_conditions", before=1, after=2)
def launches_after_a_kernel_fault(trial):
    fault = {"at": "5m", "unhealthy": {"condition": "KernelReady", "status": "False"}}
    story = trial.run(pool(), workload(), timeline=[fault], karpenter={"featureGates": {"NodeRepair": True}})
    return story.figures["nodes"]["launched"]


@example("relaxes_in_one_visit", before={"default/small": "fixed"}, after={"default/large": "fixed"})
def the_pod_that_gets_the_last_room(trial):
    pods = [waiting("large", 3, **prefers(one_of("disk", "ssd"))), waiting("small", 2)]
    return trial.plan(pool(), node(cpu=4), pods)["provision"]["existing"]


@example("sees_daemon_ports", before=1, after=0)
def claims_for_a_pod_whose_port_a_daemon_takes(trial):
    return len(trial.claims(pool(), workload("agent", kind="DaemonSet", **PORT), waiting("edge", **PORT)))


@example("pools_take_turns", before=[["second"]], after=[["other"]])
def the_node_consolidated_when_the_best_of_one_pool_cannot_go(trial):
    def candidate(name, size, pool_name):
        pair = managed(name, size)
        for one in pair:
            one["metadata"]["labels"]["karpenter.sh/nodepool"] = pool_name
        return pair

    nodes = [candidate("first", "large", "general"), candidate("second", "medium", "general")]
    pods = [
        pod("a", "first", 7, nodeSelector={HOSTNAME: "first"}),
        pod("b", "second", "500m"),
        pod("c", "other", "500m"),
    ]
    pools = [pool(name, budgets=[{"nodes": "1"}], consolidateAfter="0s") for name in ("general", "spare")]
    return nodes_in(trial.plan(pools, *nodes, candidate("other", "small", "spare"), pods))


@example("limits_solve_time", before=[], after=["provisioning"])
def controllers_that_time_out_on_slow_hardware(trial):
    slow = {"computeTime": "calibrated", "computeFactor": 1000}
    story = trial.run(pool(), workload(replicas=250, cpu=7), karpenter=slow, duration="75s")
    return story.values("ControllerTimedOut", "controller")


@example("emptiness_survives_changes", before=[], after=[1])
def nodes_in_the_first_emptiness_command_when_one_gets_a_pod(trial):
    inputs = (pool(budgets=[{"nodes": "2"}], consolidateAfter="0s"), managed("a"), managed("b"), workload(replicas=0))
    story = trial.run(*inputs, timeline=[scale("12s", "web", 1)], duration="26s")
    return [len(nodes) for nodes in story.values("DisruptionStarted", "nodes")]


@example("accepts_any_preference", before=0, after=1)
def claims_for_a_pod_that_prefers_a_hostname(trial):
    return len(trial.claims(pool(), waiting("web", **prefers(one_of(HOSTNAME, "old")))))


@example("reserved_capacity", before=2, after=1)
def claims_when_two_pods_want_one_reservation(trial):
    reserved = catalog(instance_type("small", 2, 0.1, reserved_offering(1)))
    pods = [waiting("a", 2), waiting("b", 2)]
    return len(trial.claims(reserved, pool("general", one_of(CAPACITY, "reserved", "on-demand")), pods))


@example("deadline_cuts_terminating_pods", before=[], after=["deadline"])
def deletions_of_a_pod_that_was_already_stopping_slowly(trial):
    inputs = (pool(template={"terminationGracePeriod": "1m"}), workload(terminationGracePeriodSeconds=3600))
    timeline = [scale("5m", "web", 0), {"at": "301s", "interrupt": {"kind": "scheduled-change"}}]
    story = trial.run(*inputs, timeline=timeline, timing={"podStop": "30m"})
    return story.values("PodDeleting", "reason")[1:]


@example("max_instance_types", before=60, after=70)
def instance_types_of_a_claim(trial):
    many = catalog(*(instance_type(f"type-{number}", 2, 0.1 + number / 100) for number in range(70)))
    return len(trial.claims(many, pool(), waiting("web"))[0]["instanceTypes"])


@example("launch_timeout_ms", before=1, after=0)
def instances_when_a_launch_takes_ten_minutes(trial):
    return len(trial.run(pool(), workload(), timing={"launch": "10m"}, duration="12m").launched())


@example("ignores_broken_claims", before=1, after=0)
def claims_for_a_pod_whose_volume_claim_is_being_deleted(trial):
    return len(trial.claims(pool(), with_volume(claim_metadata={"deletionTimestamp": "2026-01-04T00:00:00Z"})))


@example("ignores_deleting_volumes", before=1, after=0)
def claims_for_a_pod_whose_volume_is_being_deleted(trial):
    return len(trial.claims(pool(), with_volume(volume_metadata={"deletionTimestamp": "2026-01-04T00:00:00Z"})))


@example("tries_every_volume_term", before=0, after=1)
def claims_for_a_volume_whose_second_zone_is_the_pools(trial):
    return len(trial.claims(pool("general", one_of(ZONE, B)), with_volume(zones=(A, B))))


@example("refuses_device_claims", before=1, after=0)
def claims_for_a_pod_with_a_device_claim(trial):
    return len(trial.claims(pool(), waiting("train", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])))


@example("accepts_kubernetes_labels", before=0, after=1)
def claims_for_a_pod_that_avoids_a_role_label(trial):
    term = {"matchExpressions": [{"key": "node-role.kubernetes.io/infra", "operator": "DoesNotExist"}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    return len(trial.claims(pool(), waiting("web", affinity=affinity)))


def _running_in_two_of_three_zones(trial, selector):
    pools = [pool("general", one_of(ZONE, A, B), labels={"team": "web"}), pool("other", one_of(ZONE, C))]
    return trial.run(pools, workload(replicas=4, cpu=2, nodeSelector=selector, **spread())).figures["pods"]["running"]


@example("domains_by_instance_type", before=(4, 0), after=(2, 2))
@example("domains_by_node_pool", before=(4, 4), after=(2, 2))
def running_pods_that_select_their_pool_by_a_label_and_by_its_name(trial):
    selectors = ({"team": "web"}, {"karpenter.sh/nodepool": "general"})
    return tuple(_running_in_two_of_three_zones(trial, selector) for selector in selectors)


@example("has_minimum_drain", before=0, after=5)
def seconds_to_drain_an_empty_node(trial):
    return trial.run(pool(), managed("empty")).gap("NodeDeleting", "InstanceTerminating")


@example("empty_by_cost", before=[], after=[["only"]])
def nodes_removed_whose_pod_has_the_lowest_deletion_cost(trial):
    cheap = pod("a", "only", metadata={"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-2147483647"}})
    return nodes_in(trial.plan(pool(consolidateAfter="0s"), managed("only"), cheap))


@example("daemons_see_lifecycle_labels", before=[["large", "medium", "small"]], after=[["large", "medium"]])
def types_left_by_a_daemon_that_selects_initialized_nodes(trial):
    daemon = workload("agent", kind="DaemonSet", nodeSelector={"karpenter.sh/initialized": "true"})
    return types_in(trial.plan(pool(), daemon, waiting("web", 2)))


@example("checks_instance_status", before=False, after=True)
def a_node_that_fails_its_status_check_is_deleted_as_unhealthy(trial):
    story = trial.run(pool(), workload(), timeline=[{"at": "5m", "failStatusCheck": {}}])
    return "unhealthy" in story.values("NodeDeleting", "reason")


@example("status_failure_is_forceful", before=0, after=1)
def drains_forced_by_a_failed_status_check(trial):
    story = trial.run(pool(), workload(annotations=PROTECTED), timeline=[{"at": "5m", "failStatusCheck": {}}])
    return len(story.of("DrainForced"))


def _on_ec2(*types, capacity=("on-demand",), **more):
    return pool(
        "general",
        one_of(FAMILY, *{name.partition(".")[0] for name in types}),
        one_of(TYPE, *types, **more),
        one_of(CAPACITY, *capacity),
    )


@example("learns_memory", before=False, after=True)
def a_second_node_is_planned_with_the_memory_of_the_first(trial):
    sample = node("old", 2, labels={TYPE: "m5.large", "karpenter.sh/nodepool": "general", **LIFECYCLE})
    sample["status"] |= {"capacity": {"cpu": 2, "memory": "7Gi"}, "allocatable": {"cpu": 0, "memory": "6Gi"}}
    story = trial.run(_on_ec2("m5.large"), sample, workload(), timeline=[scale("5m", "web", 2)], aws=True)
    first, second = (capacity["memory"] for capacity in story.values("InstanceLaunched", "capacity"))
    return second < first


@example("bottlerocket_raid0", before=20 * 2**30, after=75 * 10**9)
def storage_of_a_bottlerocket_node_with_an_instance_store(trial):
    bottlerocket = node_class(amiSelectorTerms=[{"alias": "bottlerocket@latest"}], instanceStorePolicy="RAID0")
    (state,) = trial.run(_on_ec2("m5d.large"), bottlerocket, workload(), aws=True).cluster.nodes
    return state.node.capacity["ephemeral-storage"]


@example("reserves_memory_for_all_enis", before=99, after=0)
def mebibytes_by_which_allocatable_is_overestimated(trial):
    (state,) = trial.run(_on_ec2("m5.large"), workload(), cloud={"reservedENIs": 1}, aws=True).cluster.nodes
    return (state.claim.allocatable["memory"] - state.node.allocatable["memory"]) // 2**20


@example("matches_accelerator_images", before=0, after=1)
def running_pods_that_need_a_gpu_under_the_al2023_alias(trial):
    training = workload(containers=[{"name": "main", "resources": {"limits": {"nvidia.com/gpu": 1}}}])
    return trial.run(_on_ec2("g5.xlarge"), node_class(), training, aws=True).figures["pods"]["running"]


def _label_example(label, value):
    def ask(trial):
        pods = [workload("plain", cpu="100m"), workload(cpu="100m", nodeSelector={label: value})]
        return trial.run(_on_ec2("m5.large"), pods, aws=True).figures["pods"]["running"]

    example(LABEL_SETTINGS[label], before=1, after=2)(ask)


_label_example("karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz", "3100")
_label_example("karpenter.k8s.aws/instance-capability-flex", "false")
_label_example("karpenter.k8s.aws/instance-tenancy", "default")


@example("polls_commands_steadily", before=45, after=37)
def seconds_until_a_drifted_node_is_deleted(trial):
    story = trial.run(pool(), workload(), timeline=[{"at": "5m", "drift": {}}], timing={"launch": "5s"})
    return story.gap("DisruptionStarted", "NodeDeleting")


@example("drifts_unlisted_types", before=[], after=["InstanceTypeNotFound"])
def drift_of_a_node_whose_type_is_not_listed(trial):
    retired = managed("old", "medium", on_claim={"creationTimestamp": "2026-01-01T00:00:00Z"})
    story = trial.run(catalog(instance_type("small", 2, 0.1)), pool(), retired, pod("a", "old"), duration="5s")
    return story.values("NodeDrifted", "reason")


def _marks_after_a_full_subnet(trial):
    subnets = node_class() | {"status": {"subnets": [{"id": f"subnet-{number}", "zone": A} for number in (1, 2)]}}
    full = {"at": 0, "outage": {"zone": A, "error": "InsufficientFreeAddressesInSubnet"}}
    story = trial.run(_on_ec2("m5.large"), subnets, workload(), timeline=[full], duration="4s", aws=True)
    return [where for _, where, _ in story.values("OfferingsMarked", "offerings")[0]]


example("full_subnet_bars_more", before=[A], after=[A, "subnet-1"])(_marks_after_a_full_subnet)
example("full_subnet_spares_its_zone", before=[A, A], after=[A, "subnet-1"])(_marks_after_a_full_subnet)


@example("filters_spot_by_offering", before=[], after=["m5.large"])
def the_type_launched_when_spot_is_dearer_than_on_demand(trial):
    loaded = trial.load(
        _on_ec2("m5.large", "m5.xlarge", capacity=("spot", "on-demand")), workload(), duration="9s", aws=True
    )
    dear = tuple(SpotPrice(name, zone, DOLLAR) for name in ("m5.large", "m5.xlarge") for zone in (A, B, C))
    return Story(replace(loaded, timeline=(SpotPrices(0, dear),))).launched()


@example("min_values_failure_deletes_claim", before=0, after=1)
def claims_deleted_when_an_outage_leaves_too_few_types(trial):
    inputs = (_on_ec2("m5.large", "m5.xlarge", minValues=2), workload(replicas=2, cpu=1, **apart()))
    loaded = trial.load(*inputs, timeline=[{"at": 0, "outage": {"instanceType": "m5.large"}}], duration="1m", aws=True)
    return len(Story(loaded).of("LaunchFailed"))


@pytest.mark.parametrize("change", CHANGES, ids=lambda change: change.setting)
def test_the_setting_alone_changes_the_outcome(change):
    ask, before, after = EXAMPLES[change.setting]
    assert (ask(Trial(change, undone=True)), ask(Trial(change, undone=False))) == (before, after)
