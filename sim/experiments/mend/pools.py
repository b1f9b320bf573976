"""Changes to NodePools, and to Karpenter's settings."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sim.analysis.findings.finding import BUDGETS, PLATFORM_LABELS, POOL_REQUIREMENTS, POOL_TAINTS, STARTUP_TAINTS
from sim.analysis.phrases import called, listed
from sim.experiments.mend.case import Case, Proposer, edit, edit_pods
from sim.experiments.mend.edits import Proposal, nested
from sim.model.labels import ARCH, CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, NODE_POOL, ON_DEMAND
from sim.model.plain import Json
from sim.model.units import format_amount, parse_amount

_SIZE_LABELS = (
    INSTANCE_TYPE,
    *(f"karpenter.k8s.aws/instance-{name}" for name in ("size", "cpu", "memory", "family", "category")),
)
_HIGHEST_WEIGHT = 100

DOMAIN_RULE = "karpenter.topologyDomains"


def setting(description: str, path: str, value: object) -> Proposer:
    return lambda _: iter([Proposal(description, settings={path: value})])


def pool_field(path: str, *values: object) -> Proposer:
    """Each value in turn."""

    def propose(case: Case) -> Iterator[Proposal]:
        for pool in case.pools:
            for value in values:
                if value != case.get(pool, path):
                    yield edit(f"Set {path.rpartition('.')[2]}: {value} on {called(pool)}", pool, path, value)

    return propose


def turn_gate_on(case: Case) -> Iterator[Proposal]:
    gate = case.fact("featureGate")
    yield Proposal(f"Turn on the feature gate {gate}", settings={f"karpenter.featureGates.{gate}": True})


def raise_replicas(case: Case) -> Iterator[Proposal]:
    replicas = case.fact("replicas")
    yield from pool_field("spec.replicas", replicas + 1, 2 * replicas + 2)(case)


def another_domain_rule(case: Case) -> Iterator[Proposal]:
    """`launchable` cures more than `reachable`, but is the larger change to Karpenter."""
    if case.fact("curedByReachable") or case.fact("curedByLaunchable"):
        rule = "reachable" if case.fact("curedByReachable") else "launchable"
        text = f"Run a Karpenter with topologyDomains: {rule}. No release has that, so this marks an upstream bug"
        yield Proposal(text, settings={DOMAIN_RULE: rule})


def _requirements(case: Case, pool: str) -> list[Json]:
    return list(case.get(pool, POOL_REQUIREMENTS) or ())


def _with_values(case: Case, pool: str, key: str, change: Callable[[list[str]], list[str]]) -> list[Json] | None:
    """The pool's requirements, with its `In` values for the key changed. None if that leaves them as they are."""
    before = _requirements(case, pool)
    after = [r | {"values": change(r["values"])} if (r["key"], r["operator"]) == (key, "In") else r for r in before]
    return after if after != before else None


def _allowing(case: Case, pool: str, key: str, more: list[str]) -> list[Json] | None:
    return _with_values(case, pool, key, lambda values: list(dict.fromkeys([*values, *more])))


def add_domains(case: Case) -> Iterator[Proposal]:
    key, domains = case.fact("topologyKey"), case.fact("domains")
    for pool in case.pools[:2]:
        if widened := _allowing(case, pool, key, domains):
            yield edit(f"Let {called(pool)} launch in {listed(domains)} too", pool, POOL_REQUIREMENTS, widened)


def remove_domains(case: Case) -> Iterator[Proposal]:
    """From every pool that lists them."""
    if case.fact("lack") != "not-offered":
        return
    key, domains = case.fact("topologyKey"), case.fact("domains")
    patches = {}
    for pool in (name for name in case.manifests if name.startswith("nodepool/")):
        if kept := _with_values(case, pool, key, lambda values: [value for value in values if value not in domains]):
            patches[pool] = nested(POOL_REQUIREMENTS, kept)
    if patches:
        yield Proposal(f"Take {listed(domains)} out of {listed(map(called, patches))}", patches)


def supply_label(case: Case) -> Iterator[Proposal]:
    """A pool is never opened to another platform, where the images of its other pods might not run."""
    key, values = case.fact("label"), case.fact("values")
    if not values or key in (HOSTNAME, NODE_POOL, *PLATFORM_LABELS):
        return
    required = {"key": key, "operator": "In", "values": values}
    for pool in case.pools:
        widened = _allowing(case, pool, key, values) or [*_requirements(case, pool), required]
        yield edit(f"Let {called(pool)} supply {key} In [{', '.join(values)}]", pool, POOL_REQUIREMENTS, widened)


def move_to_on_demand(case: Case) -> Iterator[Proposal]:
    subject, selector = case.subject, {CAPACITY_TYPE: ON_DEMAND}
    pinned = edit_pods(f"Run {called(subject)} on on-demand nodes", subject, "spec.nodeSelector", selector)
    for pool in case.pools:
        both = _allowing(case, pool, CAPACITY_TYPE, [ON_DEMAND])
        yield pinned.then(edit(f"Let {called(pool)} launch them", pool, POOL_REQUIREMENTS, both)) if both else pinned


def require_on_demand(case: Case) -> Iterator[Proposal]:
    required = {"key": CAPACITY_TYPE, "operator": "In", "values": [ON_DEMAND]}
    others = [r for r in _requirements(case, case.key) if r["key"] != CAPACITY_TYPE]
    yield edit(f"Keep {case.name} to on-demand", case.key, POOL_REQUIREMENTS, [*others, required])


def widen(case: Case) -> Iterator[Proposal]:
    """One requirement at a time. Those that decide whether an image can run at all are left alone."""
    for pool in case.pools:
        requirements, suspects = _requirements(case, pool), case.fact("keys")
        if any("minValues" in r for r in requirements):
            plain = [{name: value for name, value in r.items() if name != "minValues"} for r in requirements]
            yield edit(f"Drop minValues from {called(pool)}", pool, POOL_REQUIREMENTS, plain)
        for key in dict.fromkeys(r["key"] for r in requirements):
            if key not in PLATFORM_LABELS and (not suspects or key in suspects):
                yield _dropping(case, pool, [key])


def allow_any_size(case: Case) -> Iterator[Proposal]:
    """For a pool in which several requirements each rule out the larger types."""
    for pool in case.pools:
        requirements = _requirements(case, pool)
        if len(keys := [r["key"] for r in requirements if r["key"] in _SIZE_LABELS]) > 1:
            yield _dropping(case, pool, keys)


def _dropping(case: Case, pool: str, keys: list[str]) -> Proposal:
    """A list of instance types often implies one architecture, and the pods' images may run on no other."""
    kept = [r for r in _requirements(case, pool) if r["key"] not in keys]
    description = f"Drop the {'requirements' if keys[1:] else 'requirement'} on {listed(keys)} from {called(pool)}"
    is_implied = any("instance-" in key for key in keys) and all(r["key"] != ARCH for r in kept)
    if is_implied and len(architectures := case.architectures(pool)) == 1:
        kept.append({"key": ARCH, "operator": "In", "values": architectures})
        description += f", but keep it to {architectures[0]}"
    return edit(description, pool, POOL_REQUIREMENTS, kept)


def prefer_cheaper_pool(case: Case) -> Iterator[Proposal]:
    cheaper = f"nodepool/{case.fact('cheaperPool')}"
    weight = int(case.get(case.key, "spec.weight") or 0)
    higher = min(_HIGHEST_WEIGHT, weight + 10)
    raised = edit(f"Give {called(cheaper)} weight: {higher}", cheaper, "spec.weight", higher)
    raised = replace(raised, tradeoff=" ".join(case.fact("risks")))
    if higher == weight:
        yield raised.then(edit(f"Give {case.name} weight: {weight - 1}", case.key, "spec.weight", weight - 1))
    elif higher > int(case.get(cheaper, "spec.weight") or 0):
        yield raised


def reserve_for_accelerators(case: Case) -> Iterator[Proposal]:
    """The pods that need the accelerators, and the DaemonSets of those nodes, get a toleration."""
    resource, taints = case.fact("resource"), case.get(case.key, POOL_TAINTS) or ()
    if any(taint.get("key") == resource for taint in taints):
        return
    taint = {"key": resource, "effect": "NoSchedule"}
    toleration = {"key": resource, "operator": "Exists"}
    proposal = edit(f"Give {case.name} the taint {resource}:NoSchedule", case.key, POOL_TAINTS, [*taints, taint])
    needing = case.fact("needToleration")
    description = proposal.description + (f", and let {listed(map(called, needing))} tolerate it" if needing else "")
    for key in needing:
        tolerations = [*(case.of_pods(key, "spec.tolerations") or ()), toleration]
        proposal = proposal.joined(edit_pods("", key, "spec.tolerations", tolerations), description)
    yield proposal


def add_plain_pool(case: Case) -> Iterator[Proposal]:
    """It gets the pods by its weight alone, or else with a taint on the pool that has accelerators."""
    name, node = case.fact("newPool"), case.get(case.key, "spec.template.spec") or {}
    template = {field: value for field, value in node.items() if field != "taints"}
    spec = nested("template.spec", template | {"requirements": case.fact("requirements")})
    spec["weight"] = min(_HIGHEST_WEIGHT, int(case.get(case.key, "spec.weight") or 0) + 1)
    if disruption := case.get(case.key, "spec.disruption"):
        spec["disruption"] = disruption
    added = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}
    adding = Proposal(f"Add a NodePool {name} without accelerators, with weight: {spec['weight']}", objects=(added,))
    yield adding
    yield from map(adding.then, reserve_for_accelerators(case))


def keep_to_architectures_with_an_image(case: Case) -> Iterator[Proposal]:
    architectures = case.fact("architectures")
    for pool in case.pools if architectures else ():
        others = [r for r in _requirements(case, pool) if r["key"] != ARCH]
        kept = [*others, {"key": ARCH, "operator": "In", "values": architectures}]
        yield edit(f"Keep {called(pool)} to {listed(architectures)}", pool, POOL_REQUIREMENTS, kept)


def move_to_startup_taints(case: Case) -> Iterator[Proposal]:
    keys, taints = case.fact("keys"), case.get(case.key, POOL_TAINTS) or ()
    others = [taint for taint in case.get(case.key, STARTUP_TAINTS) or () if taint.get("key") not in keys]
    spec = {
        "taints": [taint for taint in taints if taint.get("key") not in keys],
        "startupTaints": [*others, *(taint for taint in taints if taint.get("key") in keys)],
    }
    yield edit(f"Move {listed(keys)} to the startupTaints of {case.name}", case.key, "spec.template.spec", spec)


def raise_limits(case: Case) -> Iterator[Proposal]:
    for pool in case.pools:
        limits = case.get(pool, "spec.limits")
        if not limits:
            continue
        for times, how_much in ((2, "twofold"), (10, "tenfold")):
            more = {name: format_amount(name, times * parse_amount(name, str(limit))) for name, limit in limits.items()}
            yield edit(f"Raise the limits of {called(pool)} {how_much}", pool, "spec.limits", more)
        yield edit(f"Remove the limits of {called(pool)}", pool, "spec.limits", None)


def _budgets(case: Case) -> list[Json]:
    return list(case.get(case.key, BUDGETS) or ())


def _is_zero(budget: Json) -> bool:
    return str(budget.get("nodes")) in ("0", "0%")


def close_gap(case: Case) -> Iterator[Proposal]:
    budgets = [*_budgets(case), {"nodes": "10%"}]
    yield edit(f"Give {case.name} a budget of 10% with no schedule", case.key, BUDGETS, budgets)


def open_budget(case: Case) -> Iterator[Proposal]:
    """A zero budget goes on forbidding the other reasons."""
    reason, budgets = case.fact("reason"), []
    for budget in _budgets(case):
        reasons = budget.get("reasons") or ["Empty", "Drifted", "Underutilized"]
        if not _is_zero(budget) or reason not in reasons:
            budgets.append(budget)
        elif others := [other for other in reasons if other != reason]:
            budgets.append(budget | {"reasons": others})
    opened = [*budgets, {"nodes": "1", "reasons": [reason]}]
    yield edit(f"Let {case.name} disrupt one node at a time as {reason}", case.key, BUDGETS, opened)


def raise_budget(case: Case) -> Iterator[Proposal]:
    nodes = str(case.fact("nodes") or "50%")
    budgets = [budget if _is_zero(budget) else budget | {"nodes": nodes} for budget in _budgets(case) or [{}]]
    if case.pools == [case.key]:
        yield edit(f"Raise the budgets of {case.name} to {nodes}", case.key, BUDGETS, budgets)
