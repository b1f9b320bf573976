options:
  run: [--accept, --db, --duration, --expect, --json, --name, --probe, --report, --seed, --set, --var]
  check: [--accept, --change-set, --db, --duration, --fail-on, --ignore, --jobs, --json, --markdown, --max-cost-rise,
    --prune, --prune-all, --seed, --seeds, --set, --var]
  lint: [--json, --set, --var]
  plan: [--expand, --json, --no-expand, --only, --set, --var]
  runs: [--db, --json]
  show: [--all, --db, --json]
  explain: [--at, --db, --json, --set, --var]
  state: [--at, --db, --json, --output, -o]
  events: [--db, --from, --json, --kind, --subject, --to]
  compare: [--db, --json]
  report: [--db, --json, --output, -o]
  verify: [--db, --json, --rerun]
  mend: [--duration, --json, --seed, --set, --var]
  shrink: [--anonymize, --duration, --finding, --json, --output, --seed, --set, --var, -o]
  sweep: [--accept, --csv, --dask, --db, --duration, --fresh, --jobs, --json, --measure, --minimize, --patch, --report,
    --require, --search, --seeds, --set, --var, --vary]
  scale: [--db, --factors, --json, --report, --set, --sizes, --stored, --var]
  record: [--context, --duration, --json, --kubeconfig, --output, -o]
  import: [--json, --output, --set, -o]
  catalog: [--json, --set, --var]
  scenarios: [--json, --schema]
json_keys:
  run:
    .: [accepted, assumptions, availability, computeTime, constraints, convergedAtSeconds, cost, costSeconds, digest,
      disruptions, downSeconds, events, expectations, findings, headline, incidents, incomplete, lastInputSeconds,
      lookups, loop, minorFindings, name, nodeHours, nodes, owed, podHours, pods, run, seed, shortSeconds, simulatedNothing,
      simulatedSeconds, status, timers, unmatchedAccept, unmodelled, verdict, warnings, work, workloads]
    .pods: [created, evicted, lost, peak, pending, pendingReasons, running, waitSeconds]
    .pods.waitSeconds: [p50, p99]
    .nodes: [cpu, drifted, failedLaunches, launched, peak, peakDisrupting, running]
    .disruptions: [drifted, empty, expired, interrupted, underutilized, unhealthy]
    .cost: [byNodePool, hourly, total]
    .workloads.*: [desired, evicted, lowestReady, ready]
    .constraints[]: [convergence, counts, index, maxSkew, required, skew, skewedSeconds, status, subject, topologyKey,
      type, unsatisfiableSeconds]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, proof, proved,
      severity, size, subject]
    .findings[].proof: [change, costHourly, effect, extraEvictions, extraHourly, patch, set, tradeoff, verdict]
    .lookups: [domain, interruption, passes]
    .lookups.domain: [calls, examined]
    .lookups.interruption: [examined, messages, polls]
    .lookups.passes: [disruption, provisioning, simulations]
    .availability: [deployment/default/metrics]
    .availability.deployment/default/metrics: [downSeconds, longestWaitSeconds]
    .podHours: [monitoring]
    .costSeconds: [total]
  runs:
    .: [runs]
    .runs[]: [command, digest, events, incomplete, name, run, seed, simulatedSeconds, startedAt, status, verdict,
      version]
  show:
    .: [accepted, assumptions, availability, computeTime, constraints, convergedAtSeconds, cost, costSeconds, digest,
      disruptions, downSeconds, events, expectations, findings, headline, incidents, incomplete, lastInputSeconds,
      lookups, loop, minorFindings, name, nodeHours, nodes, owed, podHours, pods, run, seed, shortSeconds, simulatedNothing,
      simulatedSeconds, status, timers, unmatchedAccept, unmodelled, verdict, warnings, work, workloads]
    .pods: [created, evicted, lost, peak, pending, pendingReasons, running, waitSeconds]
    .pods.waitSeconds: [p50, p99]
    .nodes: [cpu, drifted, failedLaunches, launched, peak, peakDisrupting, running]
    .disruptions: [drifted, empty, expired, interrupted, underutilized, unhealthy]
    .cost: [byNodePool, hourly, total]
    .workloads.*: [desired, evicted, lowestReady, ready]
    .constraints[]: [convergence, counts, index, maxSkew, required, skew, skewedSeconds, status, subject, topologyKey,
      type, unsatisfiableSeconds]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, proof, proved,
      severity, size, subject]
    .findings[].proof: [change, costHourly, effect, extraEvictions, extraHourly, patch, set, tradeoff, verdict]
    .lookups: [domain, interruption, passes]
    .lookups.domain: [calls, examined]
    .lookups.interruption: [examined, messages, polls]
    .lookups.passes: [disruption, provisioning, simulations]
    .availability: [deployment/default/metrics]
    .availability.deployment/default/metrics: [downSeconds, longestWaitSeconds]
    .podHours: [monitoring]
    .costSeconds: [total]
  events:
    .: [events, run]
    .events[]: [atMs, cause, kind, payload, seq, subject]
  explain:
    .: [advice, atSeconds, cause, costHourly, evidence, field, groups, headline, lasting, object, run, sections,
      subject]
    .groups[]: [advice, cause, dollarsPerHour, evidence, field, lasting, message, nodes, object, pods, savesHourly,
      title]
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
    .: [digest, events, modelChanged, ok, problems, run, status]
  report:
    .: [report, runs]
  check:
    .: [accepted, applied, base, change, changeAtSeconds, cost, deleted, drift, edits, evictions, failures, findings,
      kept, markdown, ok, rehearsals, resolved, seeds, shortfalls, unmatchedAccept, upgrade, verdict]
    .drift: [blockers, deleted, finishedAfterSeconds, halfReplacedAfterSeconds, lastReplacedAfterSeconds, nodes,
      unreplaced]
    .drift.deleted: [finishedAfterSeconds, nodes]
    .cost: [afterNextRoll, extraHourly, extraMonthly, extraTotal, hourlyAfter, hourlyBefore, material, monthlyBefore,
      noiseMonthly, overSeconds, share]
    .evictions: [byWorkload, extra, noise]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, fails, field, message, object, seed,
      severity, shownBy, size, status, subject]
    .base: [<summary>]
    .change: [<summary>]
  lint:
    .: [assumptions, findings, nodePools, notes, unmodelled]
    .nodePools[]: [budgets, capacityTypes, cheapest, consolidateAfter, consolidationPolicy, cpu, expireAfter, families,
      instanceTypes, limits, memoryMiB, name, replicas, taints, weight, zones]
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
    .: [costHourly, curedByReachable, findings, incomplete, mends, simulated, verdict, warnings]
    .findings[]: [advice, affected, cause, code, dollarsPerHour, evidence, field, message, object, severity, size,
      subject]
    .mends[]: [brings, costHourly, cures, description, evicted, leaves, mergePatches, patch, set, tradeoff, upstream,
      verdict]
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
    .: [comparisons, costOverHistory, costSpanSeconds, incomplete, name, recommendation, seeds, seedsNeeded, variants]
    .variants[]: [failures, measures, pareto, runs, set, verdicts]
    .variants[].measures: [converged, cost, downSeconds, evictions, launches, lost, monthlyCost, p99WaitSeconds,
      secondsToConverge]
    .variants[].measures.cost: [high, low, mean]
    .variants[].measures.evictions: [high, low, mean]
    .variants[].measures.launches: [high, low, mean]
    .variants[].measures.lost: [high, low, mean]
    .variants[].measures.p99WaitSeconds: [high, low, mean]
    .variants[].measures.downSeconds: [high, low, mean]
    .variants[].measures.converged: [high, low, mean]
    .variants[].measures.monthlyCost: [high, low, mean]
    .variants[].runs[]: [<summary>]
    .variants[].measures.secondsToConverge: [high, low, mean]
    .comparisons[]: [baseline, conclusion, difference, measure, p, pairs, set]
    .comparisons[].difference: [high, low, mean]
    .recommendation: [baseline, confirmed, measures, patch, reason, seeds, set, text]
    .recommendation.measures: [converged, cost, downSeconds, evictions, launches, lost, monthlyCost, p99WaitSeconds]
    .recommendation.measures.cost: [high, low, mean]
    .recommendation.measures.evictions: [high, low, mean]
    .recommendation.measures.launches: [high, low, mean]
    .recommendation.measures.lost: [high, low, mean]
    .recommendation.measures.p99WaitSeconds: [high, low, mean]
    .recommendation.measures.downSeconds: [high, low, mean]
    .recommendation.measures.converged: [high, low, mean]
    .recommendation.measures.monthlyCost: [high, low, mean]
  import:
    .: [assumptions, cpuHours, cpuUnit, dropped, format, incomplete, peakCpu, peakPods, pods, rows, spanSeconds,
      sumCpu, unmodelled]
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
  run: [end_ms, fold_into, id, info, machines, name, node_names, ok, provider, record, records, replay, scenario,
    state_at, status, stored_summary, subjects_named, summary, to_dict, verdict, with_node_names]
  plan: [bind, disrupt, provision, to_dict]
  error: [cause, file, line]
words:
  findings: [attach-limit, autoscaler-flapping, autoscaler-held, below-pdb, blocked-drain, blocked-drift, blocked-repair,
    budget-gap, churn, controller-timeout, daemonset-no-room, failing-launch, feature-gate-off, ignored-overlay,
    launch-loop, misjudged-size, missed-saving, missing-capacity, missing-node-class, needless-drift, never-initialized,
    no-interruption-queue, no-pod-address, not-in-release, phantom-domain, pods-refused, skewed-spread, unreachable-domain,
    unschedulable-pod, work-lost, workload-down, workload-short]
  limits: [KARPSIM_MAX_FILE_MIB, KARPSIM_MAX_VALUES, KARPSIM_MAX_ZIP_RATIO, KARPSIM_MAX_NESTING, KARPSIM_MAX_ALIASED,
    KARPSIM_MAX_INCLUDES, KARPSIM_MAX_REPLICAS, KARPSIM_MAX_ACTIONS, KARPSIM_MAX_PODS, KARPSIM_MAX_EVENTS]
