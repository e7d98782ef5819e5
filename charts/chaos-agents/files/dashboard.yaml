# A Grafana dashboard. The chart turns it into JSON.
uid: chaos-agents
title: chaos-agents
schemaVersion: 39
refresh: 10s
time: {from: now-1h, to: now}
templating:
  list:
    - {name: source, label: Data source, type: datasource, query: prometheus}
panels:
  - title: Campaigns running
    type: stat
    datasource: &source {type: prometheus, uid: "${source}"}
    gridPos: {x: 0, "y": 0, w: 6, h: 4}
    targets: [{refId: A, expr: 'sum(chaos_agents_campaign_phase{phase="Running"}) or vector(0)'}]
  - title: Pods with a fault
    type: stat
    datasource: *source
    gridPos: {x: 6, "y": 0, w: 6, h: 4}
    targets: [{refId: A, expr: sum(chaos_agents_faulted_instances) or vector(0)}]
  - title: Stop switch
    type: stat
    datasource: *source
    gridPos: {x: 12, "y": 0, w: 6, h: 4}
    fieldConfig: {defaults: {unit: bool_on_off}}
    targets: [{refId: A, expr: max(chaos_agents_halted)}]
  - title: Quota in use, in the fullest namespace
    type: stat
    datasource: *source
    gridPos: {x: 18, "y": 0, w: 6, h: 4}
    fieldConfig: {defaults: {unit: percentunit}}
    targets: [{refId: A, expr: max(chaos_agents_runs_bytes) / max(chaos_agents_runs_quota_bytes)}]
  - title: Tasks of the latest runs
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 4, w: 12, h: 8}
    targets:
      - refId: A
        expr: sum by (campaign_namespace, campaign, outcome) (chaos_agents_campaign_tasks) > 0
        legendFormat: "{{campaign_namespace}}/{{campaign}}: {{outcome}}"
  - title: Latest verdicts
    type: state-timeline
    datasource: *source
    gridPos: {x: 12, "y": 4, w: 12, h: 8}
    targets:
      - refId: A
        expr: max by (campaign_namespace, campaign, verdict) (chaos_agents_campaign_verdict) == 1
        legendFormat: "{{campaign_namespace}}/{{campaign}}: {{verdict}}"
  - title: Faults that are on, as the shims see it
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 12, w: 12, h: 8}
    targets:
      - {refId: A, expr: "sum by (namespace, kind) (chaos_agents_shim_faults_on)", legendFormat: "{{namespace}}: {{kind}}"}
  - title: Calls through the shims, and changes by faults
    type: timeseries
    datasource: *source
    gridPos: {x: 12, "y": 12, w: 12, h: 8}
    fieldConfig: {defaults: {unit: ops}}
    targets:
      - refId: A
        expr: sum by (namespace, route) (rate(chaos_agents_shim_calls_total[1m]))
        legendFormat: "{{namespace}}: {{route}}"
      - refId: B
        expr: sum by (namespace) (rate(chaos_agents_shim_fired_total[1m]))
        legendFormat: "{{namespace}}: fired"
