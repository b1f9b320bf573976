options:
  run: [--db, --duration, --expect, --json, --name, --probe, --report, --seed, --set, --var]
  check: [--db, --duration, --ignore, --json, --markdown, --prune, --seed, --set, --var]
  lint: [--json, --set, --var]
  plan: [--expand, --json, --no-expand, --only, --set, --var]
  runs: [--db, --json]
  show: [--db, --json]
  events: [--db, --from, --json, --kind, --subject, --to]
  explain: [--at, --db, --json, --set, --var]
  state: [--at, --db, --json, --output, -o]
  compare: [--db, --json]
  verify: [--db, --json, --rerun]
  report: [--db, --json, --output, -o]
  mend: [--duration, --json, --seed, --set, --var]
  shrink: [--anonymize, --duration, --finding, --json, --output, --seed, --set, --var, -o]
  scale: [--db, --factors, --json, --report, --set, --sizes, --stored, --var]
  sweep: [--csv, --dask, --db, --duration, --fresh, --jobs, --json, --report, --seeds, --set, --var, --vary]
  import: [--json, --output, --set, -o]
  record: [--context, --duration, --json, --kubeconfig, --output, -o]
  catalog: [--json, --set, --var]
  scenarios: [--json, --schema]
json_keys:
  run:
    .: [assumptions, computeTime, constraints, convergedAtSeconds, cost, digest, disruptions, events, expectations,
      findings, headline, incomplete, lastInputSeconds, lookups, loop, name, nodeHours, nodes, owed, pods, run,
      seed, simulatedSeconds, status, timers, unmodelled, verdict, warnings, work, workloads]
    .pods: [created, evicted, lost, peak, pending, pendingReasons, running, waitSeconds]
    .pods.waitSeconds: [p50, p99]
    .nodes: [cpu, drifted, failedLaunches, launched, peak, peakDisrupting, running]
    .disruptions: [drifted, empty, expired, interrupted, underutilized]
    .cost: [byNodePool, hourly, total]
    .workloads.*: [desired, evicted, lowestReady, ready]
    .constraints[]: [counts, index, maxSkew, required, skew, status, subject, topologyKey, type]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
    .lookups: [domain, interruption, passes]
    .lookups.domain: [calls, examined]
    .lookups.interruption: [examined, messages, polls]
    .lookups.passes: [disruption, provisioning, simulations]
  runs:
    .: [runs]
    .runs[]: [command, digest, events, name, run, seed, simulatedSeconds, startedAt, status, verdict, version]
  show:
    .: [assumptions, computeTime, constraints, convergedAtSeconds, cost, digest, disruptions, events, expectations,
      findings, headline, incomplete, lastInputSeconds, lookups, loop, name, nodeHours, nodes, owed, pods, run,
      seed, simulatedSeconds, status, timers, unmodelled, verdict, warnings, work, workloads]
    .pods: [created, evicted, lost, peak, pending, pendingReasons, running, waitSeconds]
    .pods.waitSeconds: [p50, p99]
    .nodes: [cpu, drifted, failedLaunches, launched, peak, peakDisrupting, running]
    .disruptions: [drifted, empty, expired, interrupted, underutilized]
    .cost: [byNodePool, hourly, total]
    .workloads.*: [desired, evicted, lowestReady, ready]
    .constraints[]: [counts, index, maxSkew, required, skew, status, subject, topologyKey, type]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
    .lookups: [domain, interruption, passes]
    .lookups.domain: [calls, examined]
    .lookups.interruption: [examined, messages, polls]
    .lookups.passes: [disruption, provisioning, simulations]
  events:
    .: [events, run]
    .events[]: [atMs, cause, kind, payload, seq, subject]
  explain:
    .: [advice, atSeconds, cause, evidence, field, groups, headline, lasting, object, run, sections, subject]
    .groups[]: [advice, cause, dollarsPerHour, evidence, field, lasting, message, nodes, object, pods, title]
    .sections[]: [lines, title]
  state:
    .: [atSeconds, costHourly, name, nodes, pending, run]
    .nodes[]: [ageSeconds, allocatable, capacityType, instanceType, name, nodeName, nodePool, pods, price, requested,
      status, zone]
    .pending[]: [name, owner, reason, waitSeconds]
  compare:
    .: [figures, findings, inputs, parting, runs, same]
    .runs[]: [<summary>]
    .parting: [atMs, events, fields, seq]
    .parting.events[]: [atMs, cause, kind, payload, seq, subject]
  verify:
    .: [digest, events, ok, problems, run, status]
  report:
    .: [report, runs]
  check:
    .: [applied, base, change, changeAtSeconds, cost, deleted, drift, evictions, failures, findings, markdown, ok,
      resolved, verdict]
    .drift: [finishedAfterSeconds, nodes, unreplaced]
    .cost: [extraHourly, extraTotal, hourlyAfter, hourlyBefore, overSeconds]
    .evictions: [byWorkload, extra]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      status, subject]
    .base: [<summary>]
    .change: [<summary>]
  lint:
    .: [assumptions, findings, nodePools, notes, unmodelled]
    .nodePools[]: [budgets, capacityTypes, cheapest, consolidateAfter, consolidationPolicy, cpu, expireAfter, families,
      instanceTypes, limits, memoryMiB, name, taints, weight, zones]
    .nodePools[].cheapest: [name, price]
    .nodePools[].budgets: [Drifted, Empty, Underutilized]
    .nodePools[].budgets.Empty[]: [hours, nodes, when]
    .nodePools[].budgets.Drifted[]: [hours, nodes, when]
    .nodePools[].budgets.Underutilized[]: [hours, nodes, when]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
  plan:
    .: [bind, disrupt, provision]
    .bind.*: [best, feasible, nominated, scores, victims]
    .provision: [existing, nodeClaims, unschedulable]
    .provision.nodeClaims[]: [instanceTypes, nodePool, pods, requirements]
    .provision.nodeClaims[].requirements[]: [key, operator, values]
    .disrupt: [blocked, commands]
  mend:
    .: [costHourly, curedByReachable, findings, mends, simulated, verdict, warnings]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
    .mends[]: [costHourly, cures, description, evicted, leaves, mergePatches, patch, set, upstream, verdict]
    .mends[].cures[]: [code, subject]
  shrink:
    .: [after, before, finding, output, simulated, verdict]
    .finding: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
  scale:
    .: [command, conclusions, experiment, method, series]
    .series[]: [exponent, points, rule, variant]
    .series[].points[]: [calls, examined, seconds, size]
  sweep:
    .: [comparisons, costSpanSeconds, name, seeds, seedsNeeded, variants]
    .variants[]: [failures, measures, pareto, runs, set, verdicts]
    .variants[].measures: [converged, cost, evictions, lost, p99WaitSeconds, secondsToConverge]
    .variants[].measures.cost: [high, low, mean]
    .variants[].measures.evictions: [high, low, mean]
    .variants[].measures.lost: [high, low, mean]
    .variants[].measures.p99WaitSeconds: [high, low, mean]
    .variants[].measures.converged: [high, low, mean]
    .variants[].runs[]: [<summary>]
    .variants[].measures.secondsToConverge: [high, low, mean]
    .comparisons[]: [baseline, conclusion, difference, measure, p, pairs, set]
    .comparisons[].difference: [high, low, mean]
  import:
    .: [assumptions, cpuHours, cpuUnit, dropped, format, peakCpu, peakPods, pods, rows, spanSeconds, sumCpu, unmodelled]
  catalog:
    .: [instanceTypes, prices]
    .instanceTypes[]: [allocatable, cpu, memoryMiB, name, nodePools, onDemandPrice, pods, spotPrice]
  scenarios:
    .: [description, name, scenarios, yaml]
    .scenarios[]: [description, name]
python_names:
  sim.load(): [inputs, set, var]
  sim.open(): [db]
  sim.plan(): [scenario, expand, only]
  sim.run(): [scenario, db, progress, command]
  sim: [InputError, load, open, plan, run]
  run: [end_ms, fold_into, id, info, machines, name, ok, provider, record, records, replay, scenario, state_at,
    status, subjects_named, summary, to_dict, verdict]
  plan: [bind, disrupt, provision, to_dict]
  error: [cause, file, line]
words:
  findings: [below-pdb, blocked-drain, blocked-drift, budget-gap, churn, controller-timeout, daemonset-no-room,
    launch-loop, missed-saving, phantom-domain, skewed-spread, unreachable-domain, unschedulable-pod, work-lost,
    workload-down]
  limits: [KARPSIM_MAX_FILE_MIB, KARPSIM_MAX_NESTING, KARPSIM_MAX_ALIASED, KARPSIM_MAX_INCLUDES, KARPSIM_MAX_REPLICAS,
    KARPSIM_MAX_ACTIONS, KARPSIM_MAX_PODS, KARPSIM_MAX_EVENTS]
