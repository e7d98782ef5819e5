# Copy this to .github/workflows/. It fails only on findings that accepted.yaml does not hold.
name: chaos
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
env:
  CAMPAIGN: agent-campaign.yaml
  AGENTS: agent-local.yaml
  ACCEPTED: accepted.yaml
jobs:
  chaos:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with: {python-version: "3.11"}
      # It lists what the agent needs, and chaos-agents by its git URL.
      - name: Install
        run: pip install -r requirements.txt
      - name: Run the campaign
        run: chaos-agents run "$CAMPAIGN" --local "$AGENTS" --accepted "$ACCEPTED" --out chaos-run
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('chaos-run/history.jsonl') != '' }}
        run: chaos-agents report chaos-run --markdown --accepted "$ACCEPTED" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4.6.2
        if: ${{ !cancelled() }}
        with: {name: chaos-run, path: chaos-run}
