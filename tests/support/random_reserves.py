"""Static pools and capacity buffers for the random scenarios."""

import random

from tests.support.builders import CAPACITY, apart, one_of, pool
from tests.support.stories import SIZES, TYPE, manifest, with_spec


def add_reserves(manifests, spec):
    """Adds to both. It draws from a Random of its own, so that the other draws stay as they are."""
    chance = random.Random(f"reserves {spec['seed']} {len(manifests)} {len(spec['timeline'])}")
    for gate, draw in (("StaticCapacity", _static_pool), ("CapacityBuffer", _buffer)):
        if chance.random() < 0.2:
            added, target = draw(chance, manifests)
            manifests += added
            spec["karpenter"]["featureGates"][gate] = chance.random() < 0.9
            for minute in chance.sample(range(13), chance.randint(0, 2)):
                change = {"target": target, "replicas": chance.randint(0, 4)}
                spec["timeline"].append({"at": f"{minute}m", "scale": change})


def _static_pool(chance, _):
    sizes = one_of(TYPE, *chance.sample(list(SIZES), chance.randint(1, 2)))
    capacity = one_of(CAPACITY, *chance.choice([["on-demand"], ["reserved", "spot", "on-demand"]]))
    template = chance.choice([{}, {}, {"expireAfter": "11m"}])
    made = pool("static", sizes, capacity, template=template, budgets=[{"nodes": chance.choice(["1", "100%"])}])
    limits = chance.choice([{}, {"nodes": 3}])
    return [with_spec(made, replicas=chance.randint(0, 3), limits=limits)], "nodepool/static"


def _buffer(chance, manifests):
    scalable = [one for one in manifests if one["kind"] in ("Deployment", "StatefulSet")]
    if scalable and chance.random() < 0.6:
        chosen, added = chance.choice(scalable), []
        reference = {"kind": chosen["kind"], "name": chosen["metadata"]["name"]}
        spec = {"scalableRef": reference, "percentage": chance.choice([20, 100])}
    else:
        container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": chance.choice(["700m", 3])}}}
        template = {"spec": {"containers": [container], **chance.choice([{}, apart("web")])}}
        added = [manifest("v1", "PodTemplate", "spare", template=template)]
        spec = {"podTemplateRef": {"name": "spare"}, "replicas": chance.randint(1, 4)}
    spec |= chance.choice([{}, {}, {"limits": {"cpu": 4}}])
    buffer = manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "spare", spec=spec)
    return [*added, buffer], "capacitybuffer/spare"
