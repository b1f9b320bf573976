"""Refuses replies that mix the series of several clusters, as a shared store gives them without a selector."""

import re
from collections import defaultdict
from collections.abc import Collection

from sim.inputs.diagnostics import some_of
from sim.inputs.traces.formats.prometheus.replies import Series
from sim.model.errors import InputError

_CLUSTER = re.compile(r"(?!label_|annotation_).*cluster(_?(name|id|arn|uid))?|__tenant_id__|vm_account_id", re.I)
_PLACE = re.compile(r"(.*_)?(env|environment|stage|region|account|tenant|site|datacenter|dc)(_id|_name)?", re.I)
_SCRAPE = re.compile(r"instance|pod|container|endpoint|node|uid|.*replica_*")
"""Labels that differ between two copies of kube-state-metrics, or of Prometheus, in one cluster."""
_FEWEST_SHARED_SAMPLES = 2


class OneClusterCheck:
    """Looks for signs of a second cluster in each series that it is shown."""

    def __init__(self) -> None:
        self._values: dict[str, set[str]] = defaultdict(set)
        self._by_workload: dict[tuple[str, str], list[Series]] = defaultdict(list)

    def check_labels(self, series: Series) -> None:
        """A label that names the cluster must have one value."""
        for label in filter(_CLUSTER.fullmatch, series.labels):
            self._values[label].add(series.labels[label])
            if len(self._values[label]) > 1:
                raise _refusal(series, label, self._values[label])

    def check_replicas(self, workload: str, series: Series) -> None:
        """Whatever the label is called, one cluster cannot give a workload two counts for long."""
        earlier = self._by_workload[workload, series.metric]
        for other in earlier:
            if label := _label_of_two_clusters(series, other):
                raise _refusal(series, label, {one.labels.get(label, "") for one in (series, other)})
        earlier.append(series)


def _label_of_two_clusters(one: Series, other: Series) -> str | None:
    """Series of one cluster can disagree for a moment, as they are scraped at different times."""
    shared = one.samples.keys() & other.samples.keys()
    if len(shared) < _FEWEST_SHARED_SAMPLES:
        return None
    differing = sorted({label for label, _ in one.labels.items() ^ other.labels.items()})
    if places := [label for label in differing if _PLACE.fullmatch(label)]:
        is_brief = 2 * len(shared) <= min(len(one.samples), len(other.samples))
        if not is_brief:
            return places[0]
    disagreements = sum(one.samples[at_ms] != other.samples[at_ms] for at_ms in shared)
    if 2 * disagreements <= max(len(shared), min(len(one.samples), len(other.samples))):
        return None
    return min(differing, key=lambda label: bool(_SCRAPE.fullmatch(label)), default=None)


def _refusal(series: Series, label: str, values: Collection[str]) -> InputError:
    names = sorted(values)
    return series.values.holding(None).error(
        f"the series are of several clusters, as the label {label} shows ({some_of(names)}): "
        f'ask again with a selector, such as {{{label}="{names[-1]}"}}'
    )
