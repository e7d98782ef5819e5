apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: front
    labels: {app: orders}
    command: [$(python), -m, uvicorn, "$(env.VERSION:-fragile):web", --port, $(PORT), --no-access-log]
    shim:
      health: /healthz
      routes:
        queue: {env: REDIS_URL, protocol: redis}
        db: {env: DATABASE_URL, protocol: postgres}
  - name: worker
    labels: {app: orders}
    worker: true
    command: [$(python), -m, celery, -A, "$(env.VERSION:-fragile)", worker, --concurrency, "2", --without-mingle]
    env:
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)   # the SDK will not start without one
    shim:
      routes:
        llm: {env: OPENAI_BASE_URL, default: "https://api.openai.com/v1"}
        queue: {env: REDIS_URL, protocol: redis}
        db: {env: DATABASE_URL, protocol: postgres}
