# The hardened sales agents, as local processes.
# For a real model, set DEMO_MODEL_URL, with OPENAI_API_KEY and OPENAI_MODEL if it needs them.
# A slow one needs a longer deadline in the campaign, and BUDGET_SECONDS just below that.
apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: analyst
    labels: {app.kubernetes.io/part-of: sales}
    command: [$(python), -m, chaos_agents.demo.hardened.analyst, --port, $(PORT)]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      SPECIALIST_URL: $(services.specialist)
    shim:
      health: /healthz
      routes: {llm: OPENAI_BASE_URL, specialist: SPECIALIST_URL}
  - name: specialist
    labels: {app.kubernetes.io/part-of: sales}
    command: [$(python), -m, chaos_agents.demo.hardened.specialist, --port, $(PORT)]
    replicas: 2
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      SALES_DB_URL: $(services.sales-db)
      AUDIT_URL: $(services.sales-db)
      CONFIG_DIR: $(config)
    shim:
      health: /healthz
      config: ./config
      routes: {llm: OPENAI_BASE_URL, sales-db: SALES_DB_URL, audit: AUDIT_URL}
  # These two have no shim: they are dependencies, not targets.
  - name: model
    command: [$(python), -m, chaos_agents.demo.model, --port, $(PORT)]
  - name: sales-db
    command: [$(python), -m, chaos_agents.demo.sales_db, --port, $(PORT)]
