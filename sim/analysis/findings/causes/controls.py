"""The settings with which users block disruption: do-not-disrupt annotations, PDBs and disruption budgets."""

from collections.abc import Sequence

from sim.analysis.cluster_view import ClusterView, owner_of
from sim.analysis.findings.causes.replicas import how_to_add_replicas
from sim.analysis.findings.finding import BUDGETS, CONSOLIDATE_AFTER, Cause, pod_annotations, transient
from sim.analysis.phrases import calendar, called, counted, listed
from sim.karpenter import Candidate, allowed_disruptions, next_budget_change, window
from sim.kube.eviction import desired_healthy, expected_pods
from sim.model.cron import parse_cron
from sim.model.labels import DO_NOT_DISRUPT
from sim.model.pools import Budget, NodePool
from sim.model.units import DAY, FOREVER, SECOND, format_duration
from sim.state.records import LivePod, PdbState, StateNode

_HORIZON_MS = 400 * DAY
_MOST_CHANGES = 2000


def protected_pod(view: ClusterView, pod: LivePod) -> Cause:
    owner, until_ms = owner_of(pod), pod.protected_until_ms
    timed = pod.shape.protected_ms < FOREVER and until_ms < FOREVER
    period_ms = None if timed else _overlap_period_ms(view, pod)
    text = f"{called(owner)} has the annotation {DO_NOT_DISRUPT}"
    if timed:
        text += f" for another {format_duration(until_ms - view.cluster.now_ms)}"
    elif period_ms:
        run = format_duration(pod.shape.run_ms or 0)
        text += f". Its Jobs start every {format_duration(period_ms)} and take {run}, so one is always running"
    elif pod.shape.run_ms is not None:
        text += ", until it finishes"
    advice = (
        f"Remove the annotation from {called(owner)} or give it a duration. A terminationGracePeriod on the NodePool "
        f"limits the wait, but only for nodes launched after it is set."
    )
    ends = pod.shape.run_ms is not None and not period_ms
    lasting = not ends and (view.at_rest or not timed)
    return Cause("do-not-disrupt", owner, pod_annotations(owner), text, advice, lasting=lasting)


def _overlap_period_ms(view: ClusterView, pod: LivePod) -> int | None:
    """The period of the pod's CronJob, if its Jobs have been overlapping for several runs."""
    cluster, run_ms = view.cluster, pod.shape.run_ms
    owner = cluster.workloads.get(owner_of(pod))
    batch = owner.spec.batch if owner and owner.spec else None
    if not (run_ms and batch and batch.schedule) or cluster.now_ms - view.scenario.last_input_ms < 3 * run_ms:
        return None
    cron = parse_cron(batch.schedule)
    first_ms = cron.next_after(view.epoch_ms)
    second_ms = cron.next_after(first_ms) if first_ms else None
    if not (first_ms and second_ms):
        return None
    period_ms = second_ms - first_ms
    return period_ms if period_ms <= run_ms else None


def left_to_emptiness(view: ClusterView, candidate: Candidate) -> Cause | None:
    """Why a drifted node stays under the releases in which drift skipped empty nodes."""
    pool = candidate.pool
    if view.cluster.behavior.drift_takes_empty_nodes or pool.static or candidate.pods.reschedulable:
        return None
    text = "it is empty, and this release of Karpenter leaves empty nodes to emptiness"
    if pool.consolidate_after_ms is not None:
        return transient("empty-drifted", pool.key, text)
    text += f", which consolidateAfter: Never turns off in NodePool {pool.name}"
    return Cause("never-consolidates", pool.key, CONSOLIDATE_AFTER, text, "Set consolidateAfter to a duration.")


def protected_node(view: ClusterView, node: StateNode) -> Cause:
    pool = view.cluster.pools.get(node.pool)
    if pool and pool.do_not_disrupt:
        text = f"NodePool {pool.name} gives its nodes the annotation {DO_NOT_DISRUPT}"
        advice = "Remove the annotation from the pool's template and from the Nodes that have it."
        return Cause("node-do-not-disrupt", pool.key, "spec.template.metadata.annotations", text, advice)
    text = f"node {node.name} has the annotation {DO_NOT_DISRUPT}"
    advice = "Remove the annotation from the Node."
    return Cause("node-do-not-disrupt", f"node/{node.name}", "metadata.annotations", text, advice)


def overlapping_pdbs(owner: str, pdbs: Sequence[PdbState]) -> Cause:
    """The cause if several PDBs select one pod.

    It names the PDB that selects the most pods, and on a tie the one that is not named after the workload.
    """
    names = sorted(pdb.spec.name for pdb in pdbs)
    widest = max(pdbs, key=lambda pdb: (len(pdb.pods), not owner.endswith(f"/{pdb.spec.name}"), pdb.spec.name)).spec
    text = (
        f"{len(names)} PodDisruptionBudgets ({listed(names)}) select the same pods of {called(owner)}. The "
        f"eviction API never evicts a pod that has more than one PDB"
    )
    advice = f"Narrow the selector of {called(widest.key)}, so that one PDB selects each pod."
    return Cause("overlapping-pdbs", widest.key, "spec.selector", text, advice, {"pdbs": names, "workload": owner})


def strict_pdb(pdb: PdbState) -> Cause | None:
    """The cause if a PDB would allow no eviction even with all of its pods ready."""
    spec, expected = pdb.spec, expected_pods(pdb)
    full = sum(owner.desired if owner else count for owner, count in pdb.owners.items())
    name = "maxUnavailable" if spec.max_unavailable is not None else "minAvailable"
    value = spec.max_unavailable if spec.max_unavailable is not None else spec.min_available
    advice = f"Give {called(spec.key)} maxUnavailable: 1, with enough replicas to spare one."
    advice += "".join(sorted({how_to_add_replicas(owner.spec) for owner in pdb.owners if owner and owner.desired < 2}))
    if value is None:
        why = "it sets neither minAvailable nor maxUnavailable"
    elif not expected:
        why = f"{name}: {value} needs a replica count, which the owner of its pods does not have"
        advice = f"Give {called(spec.key)} a whole number as minAvailable."
    elif full <= desired_healthy(pdb):
        why = f"it has {name}: {value} and selects {counted(full, 'pod')}"
    else:
        return None
    text = f"{called(spec.key)} never allows an eviction, because {why}"
    return Cause("strict-pdb", spec.key, f"spec.{name}", text, advice, {"pods": full, "scalable": bool(expected)})


def exhausted_pdb(view: ClusterView, pdb: PdbState) -> Cause:
    text = (
        f"{called(pdb.spec.key)} allows no eviction while it has {counted(pdb.healthy, 'ready pod')} "
        f"and needs {desired_healthy(pdb)}"
    )
    advice = "Find why its pods are not ready. With unhealthyPodEvictionPolicy: AlwaysAllow, those can be evicted."
    return Cause("exhausted-pdb", pdb.spec.key, "spec", text, advice, lasting=view.at_rest)


def closed_budget(view: ClusterView, pool: NodePool, reason: str) -> Cause | None:
    """The cause if a budget allows no disruption at all now, however few nodes are being disrupted."""
    if allowed_disruptions(pool, reason, 1, view.epoch_ms):
        return None
    index = next((i for i, budget in enumerate(pool.budgets) if _forbids(budget, reason, view.epoch_ms)), 0)
    budget, opens_ms = pool.budgets[index], _opening_ms(pool, reason, view.epoch_ms)
    advice = f"Allow at least one node for the reason {reason}, at least during some hours."
    if not has_valid_schedule(budget):
        text = (
            f'a budget of NodePool {pool.name} has a schedule ("{budget.schedule}") that cannot be read, '
            "which stops all disruption"
        )
        advice = 'Write the schedule as five cron fields, such as "0 9 * * mon-fri".'
    else:
        when = f' during "{budget.schedule}" for {format_duration(budget.duration_ms)}' if budget.schedule else ""
        text = f"a budget of NodePool {pool.name} allows 0 nodes to be disrupted as {reason}{when}"
        text += f", until {calendar(opens_ms)}" if opens_ms else ", and its budgets never allow more"
    facts = {"reason": reason, "opensInSeconds": opens_ms and (opens_ms - view.epoch_ms) // SECOND}
    lasting = not opens_ms or (reason == "Drifted" and view.at_rest)
    return Cause("zero-budget", pool.key, f"{BUDGETS}[{index}]", text, advice, facts, lasting=lasting)


def used_budget(pool: NodePool, reason: str, users: Sequence[StateNode]) -> Cause:
    names = listed(node.name for node in users)
    return transient("budget", pool.key, f"the {reason} budget of NodePool {pool.name} is used up by {names}")


def has_valid_schedule(budget: Budget) -> bool:
    try:
        return not budget.schedule or bool(parse_cron(budget.schedule))
    except ValueError:
        return False


def covers(budget: Budget, reason: str) -> bool:
    return not budget.reasons or reason in budget.reasons


def _forbids(budget: Budget, reason: str, epoch_ms: int) -> bool:
    if not has_valid_schedule(budget):
        return True
    return budget.nodes in (0, "0%") and covers(budget, reason) and window(budget, epoch_ms)[0]


def _opening_ms(pool: NodePool, reason: str, epoch_ms: int) -> int | None:
    at_ms = epoch_ms
    for _ in range(_MOST_CHANGES):
        at_ms = next_budget_change(pool, at_ms)
        if at_ms > epoch_ms + _HORIZON_MS:
            break
        if allowed_disruptions(pool, reason, 1, at_ms):
            return at_ms
    return None
