"""Karpenter's settings, from its container, its chart's values, a Flux HelmRelease and an Argo CD Application."""

import base64

import pytest
import yaml

from sim.inputs import load
from tests.support.builders import pool, scenario, workload
from tests.support.stories import manifest

OVERHEAD, USUAL = "vmMemoryOverheadPercent", 0.075


def values(**settings):
    return {"settings": {"clusterName": "a", **settings}}


def controller(**container):
    made = workload("karpenter")
    made["spec"]["template"]["spec"]["containers"][0] |= {"image": "karpenter/controller:1.8.1", **container}
    return made


def helm_release(chart="karpenter", **spec):
    spec["chart"] = {"spec": {"chart": chart, "version": "1.5.0"}}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", chart, spec=spec)


def application(**helm):
    source = {"chart": "karpenter", "targetRevision": "1.6.2", "helm": helm}
    return manifest("argoproj.io/v1alpha1", "Application", "nodes", spec={"sources": [{"ref": "values"}, source]})


def config_map(name="settings", **data):
    return manifest("v1", "ConfigMap", name, data=data)


def overhead(*inputs, **options):
    return load(*inputs, **options).cloud.vm_memory_overhead


@pytest.mark.parametrize(("given", "used"), [(0, USUAL), ("0", 0), ("", USUAL), (None, USUAL), (0.2, 0.2)])
def test_the_chart_leaves_out_an_empty_value_even_over_an_earlier_file(given, used):
    assert overhead(values(**{OVERHEAD: 0.5}), values(**{OVERHEAD: given})) == used


@pytest.mark.parametrize(
    ("inputs", "has_queue"),
    [
        ([pool()], True),
        ([values()], False),
        ([values(interruptionQueue="${QUEUE}")], True),
        ([values(interruptionQueue="q"), values()], True),
        ([values(interruptionQueue="q"), values(interruptionQueue="")], False),
        ([values() | {"controller": {"env": [{"name": "INTERRUPTION_QUEUE", "value": "q"}]}}], True),
        ([helm_release(values=values(interruptionQueue="q")), helm_release(values=values())], False),
        ([controller(env=[{"name": "CLUSTER_NAME", "value": "a"}])], False),
        ([controller(args=["--interruption-queue=q"]), values()], True),
        ([controller()], True),  # as a recording has it
    ],
)
def test_settings_that_name_no_queue_have_none(inputs, has_queue):
    assert load(*inputs).karpenter.interruption_queue == has_queue


def test_flags_override_env_which_overrides_env_from():
    env = [{"name": "BATCH_MAX_DURATION", "value": "20s"}, {"name": "RESERVED_ENIS", "value": "2"}]
    args = [
        "-batch-max-duration",
        "30s",
        "--batch-idle-duration=$(IDLE)",
        "--feature-gates=SpotToSpotConsolidation=true",
    ]
    container = controller(env=env, args=args, envFrom=[{"configMapRef": {"name": "settings"}}])
    loaded = load(container, config_map(RESERVED_ENIS="1", IDLE="3s", PREFERENCE_POLICY="Ignore"))
    karpenter = loaded.karpenter
    assert (karpenter.batch_max_ms, karpenter.batch_idle_ms, karpenter.spot_to_spot) == (30_000, 3000, True)
    assert (loaded.cloud.reserved_enis, karpenter.preference_policy) == (2, "Ignore")


def test_a_setting_from_an_absent_object_is_asked_for(refusal):
    source = {"secretKeyRef": {"name": "tuning", "key": "share"}}
    container = controller(env=[{"name": name, "valueFrom": source} for name in ("VM_MEMORY_OVERHEAD_PERCENT", "X")])
    assert "Secret tuning" in refusal(container).cause and "--set cloud.vmMemoryOverhead=" in refusal(container).cause
    assert overhead(container, set={"cloud.vmMemoryOverhead": 0.1}) == 0.1
    assert (
        overhead(container, manifest("v1", "Secret", "tuning", data={"share": base64.b64encode(b"0.2").decode()}))
        == 0.2
    )


def test_an_absent_env_from_matters_only_for_what_the_chart_does_not_set(refusal):
    env_from = {"controller": {"envFrom": [{"configMapRef": {"name": "settings"}}]}}
    assert refusal(values() | env_from).cause.endswith("give --set karpenter.interruptionQueue=true|false")
    assert load(values(interruptionQueue="q") | env_from).karpenter.interruption_queue
    assert "--set cloud.reservedENIs=" in refusal(controller(**env_from["controller"])).cause


def test_a_helm_release_layers_its_values_as_flux_does(refusal):
    stored = config_map(**{"values.yaml": yaml.safe_dump(values(**{OVERHEAD: 0.1}, reservedENIs=1)), "enis": "3"})
    entry = {"kind": "ConfigMap", "name": "settings"}
    release = helm_release(valuesFrom=[entry], values=values(**{OVERHEAD: 0.2}))
    loaded = load(release, stored)
    assert (loaded.cloud.vm_memory_overhead, loaded.cloud.reserved_enis, loaded.karpenter.version) == (0.2, 1, "1.5.0")
    assert "ConfigMap settings" in refusal(release).cause
    assert load(release, values(reservedENIs=2)).cloud.reserved_enis == 2
    aimed = entry | {"valuesKey": "enis", "targetPath": "settings.reservedENIs"}
    assert load(helm_release(valuesFrom=[aimed], values=values(reservedENIs=1)), stored).cloud.reserved_enis == 3


def test_the_releases_of_other_charts_are_skipped():
    loaded = load(pool(), helm_release("karpenter-crd"), helm_release("other", values=values(**{OVERHEAD: 0.2})))
    assert loaded.cloud.vm_memory_overhead == USUAL and loaded.karpenter.interruption_queue
    assert [warning for warning in loaded.warnings if "HelmRelease" in warning]


def test_an_application_layers_its_values_as_argo_cd_does():
    inline, zero = values(**{OVERHEAD: 0.2}), {"name": f"settings.{OVERHEAD}", "value": "0"}
    assert overhead(application(valuesObject=inline)) == overhead(application(values=yaml.safe_dump(inline))) == 0.2
    assert overhead(application(valuesObject=inline, parameters=[zero])) == USUAL
    assert overhead(application(valuesObject=inline, parameters=[zero | {"forceString": True}])) == 0
    assert load(application()).karpenter.version == "1.6.2"


def test_values_files_of_one_folder_need_an_order_if_they_differ(write, refusal, tmp_path):
    app = application(valueFiles=["$values/k/values.yaml", "$values/k/values-prod.yaml"])
    assert "values file" in refusal(app).cause
    files = write("values.yaml", values(**{OVERHEAD: 0.1})), write("values-prod.yaml", values(**{OVERHEAD: 0.2}))
    assert all(file.name in str(refusal(tmp_path)) for file in files)
    assert overhead(*files) == 0.2
    write("app.yaml", app)
    assert overhead(tmp_path) == 0.2


def test_a_timeline_cannot_apply_settings(refusal):
    assert "cannot change during a run" in refusal(scenario({"at": "1m", "apply": helm_release()})).cause


def test_two_differing_releases_in_one_input_are_refused(write, refusal, tmp_path):
    write("prod/release.yaml", helm_release(values=values(interruptionQueue="q")))
    write("staging/release.yaml", helm_release(values=values()))
    assert all(word in str(refusal(tmp_path)) for word in ("prod", "staging", "interruptionQueue"))
