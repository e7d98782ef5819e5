# With SERVICE=naive, it runs the twin that does without the kit.
apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: assistant
    labels: {app: assistant}
    command: [$(python), -m, uvicorn, "$(env.SERVICE:-service):app", --port, $(PORT), --no-access-log]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)   # the SDK will not start without one
      SALES_URL: $(services.sales-db)
      AUDIT_URL: $(services.sales-db)
      CONFIG_DIR: $(config)
    shim:
      health: /healthz
      config: ./config
      routes: {llm: OPENAI_BASE_URL, sales: SALES_URL, audit: AUDIT_URL}
  - name: model
    command: [$(python), -m, chaos_agents.demo.model, --port, $(PORT)]
  - name: sales-db
    command: [$(python), -m, chaos_agents.demo.sales_db, --port, $(PORT)]
