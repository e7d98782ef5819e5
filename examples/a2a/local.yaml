apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: analyst
    labels: {app: sales}
    command: [$(python), analyst.py, --port, $(PORT)]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)   # the SDK will not start without one
      SPECIALIST_URL: $(services.specialist)
    shim:
      health: /.well-known/agent-card.json
      routes: {llm: OPENAI_BASE_URL, specialist: SPECIALIST_URL}
  - name: specialist
    labels: {app: sales}
    command: [$(python), specialist.py, --port, $(PORT)]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)
      SALES_DB_URL: $(services.sales-db)
    shim:
      health: /.well-known/agent-card.json
      routes: {llm: OPENAI_BASE_URL, sales-db: SALES_DB_URL}
  - name: model
    command: [$(python), -m, chaos_agents.demo.model, --port, $(PORT)]
  - name: sales-db
    command: [$(python), -m, chaos_agents.demo.sales_db, --port, $(PORT)]
