apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: assistant
    labels: {app: assistant}
    command: [$(python), agent.py, --port, $(PORT)]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)   # the SDK will not start without one
      SALES_DB_URL: $(services.sales-db)
    shim:
      health: /healthz
      routes: {llm: OPENAI_BASE_URL, sales-db: SALES_DB_URL}
  - name: model
    command: [$(python), -m, chaos_agents.demo.model, --port, $(PORT)]
  - name: sales-db
    command: [$(python), -m, chaos_agents.demo.sales_db, --port, $(PORT)]
