apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: agent
    labels: {app: quotes}
    command: [$(python), agent.py]
    env: {PRICES_URL: $(services.prices)}
    shim:
      routes: {prices: PRICES_URL}
  - name: prices
    command: [$(python), prices.py]
