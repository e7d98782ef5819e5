groups:
  - name: chaos-agents
    rules:
      - alert: ChaosAgentsCampaignFailed
        expr: chaos_agents_campaign_verdict{verdict="fail"} == 1
        labels: {severity: warning}
        annotations:
          summary: The latest run of {{ $labels.campaign_namespace }}/{{ $labels.campaign }} failed.
      - alert: ChaosAgentsCampaignInconclusive
        expr: chaos_agents_campaign_verdict{verdict="inconclusive"} == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The latest run of {{ $labels.campaign_namespace }}/{{ $labels.campaign }} proved nothing.
      - alert: ChaosAgentsFaultWithoutCampaign
        expr: sum(chaos_agents_shim_faults_on) > 0 unless sum(chaos_agents_campaign_phase{phase="Running"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A shim has a fault on, and no campaign is running.
      - alert: ChaosAgentsOperatorDown
        expr: absent(chaos_agents_runs_quota_bytes)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The operator shows no metrics, or refuses the scraper. While it is down, new pods get no shim.
      - alert: ChaosAgentsHalted
        expr: chaos_agents_halted == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The stop switch is on, so no campaign runs.
      - alert: ChaosAgentsRunsNearQuota
        expr: chaos_agents_runs_bytes / ignoring(campaign_namespace) group_left chaos_agents_runs_quota_bytes > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The oldest runs of {{ $labels.campaign_namespace }} are being deleted to make room.
      - alert: ChaosAgentsVolumeNearlyFull
        expr: chaos_agents_runs_free_bytes < chaos_agents_runs_quota_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The volume has no room for another namespace's quota. Raise runs.size.
