# Each case has an agent in programs/, a campaign in campaigns/, and its pins in environments/.
mcp-hang:
  check: hangs
  server: mcp-1.30.0
  affected: {environment: mcp-1.30.0}
  mended: {environment: mcp-2.4.1}
langchain-cut-arguments:
  check: answers
  affected: {environment: langchain}
  mended: {environment: langchain, remedy: demand a finish reason}
langchain-no-timeout:
  check: hangs
  affected: {environment: langchain}
  mended: {environment: langchain, remedy: set a timeout}
openai-pool-leak:
  check: recovery
  affected: {environment: openai-1.3.6}
  mended: {environment: openai-1.3.7}
crewai-double-call:
  check: effects
  affected: {environment: crewai}
  mended: {environment: crewai, remedy: send an idempotency key}
langgraph-rerun:
  check: effects
  affected: {environment: langgraph-1.2.4}
  mended: {environment: langgraph-1.2.4, remedy: send an idempotency key}
mcp-stateless-leak:
  check: leaks
  affected: {environment: mcp-1.11.0}
  mended: {environment: mcp-1.12.0}
dead-mcp-child:
  check: ghosts
  affected: {environment: openai-agents}
  mended: {environment: openai-agents, remedy: start the server again}
celery-redelivery:
  check: effects
  store: redis
  worker: {module: [celery, --app, celery-redelivery, worker, --concurrency, "16"]}
  affected: {environment: celery}
  mended: {environment: celery, remedy: send an idempotency key}
rq-stranded-job:
  check: hangs
  store: redis
  worker: {module: [rq.cli, worker, --config, rq-stranded-job], replicas: 2}
  affected: {environment: rq}
  mended: {environment: rq, remedy: watch for silent jobs}
langgraph-stalled-connection:
  check: hangs
  store: postgres
  affected: {environment: langgraph-postgres}
  mended: {environment: langgraph-postgres, remedy: use a pool and a time limit}

# Current releases with their default settings, for the search alone.
current-langgraph: {campaign: current, affected: {environment: langchain}}
current-openai-agents: {campaign: current, affected: {environment: openai-agents}}
current-pydantic-ai: {campaign: current, affected: {environment: pydantic-ai}}
current-autogen: {campaign: current, affected: {environment: autogen}}
