apiVersion: chaosagents.dev/v1alpha1
kind: LocalAgents
processes:
  - name: assistant
    labels: {app: assistant}
    # The agent starts its MCP server itself. The wrapper in front of that command leads it through the shim.
    command: [$(python), agent.py, --port, $(PORT), $(python), -m, chaos_agents, mcp-stdio, tools, --, $(python), tools.py]
    env:
      OPENAI_BASE_URL: $(env.DEMO_MODEL_URL:-$(services.model)/v1)
      OPENAI_API_KEY: $(env.OPENAI_API_KEY:-unused)   # the SDK will not start without one
    shim:
      health: /healthz
      routes:
        llm: OPENAI_BASE_URL
        tools: {protocol: stdio}
  - name: model
    command: [$(python), -m, chaos_agents.demo.model, --port, $(PORT)]
