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

# Current releases with their default settings, for the search alone.
current-langgraph: {campaign: current, affected: {environment: langchain}}
current-openai-agents: {campaign: current, affected: {environment: openai-agents}}
current-pydantic-ai: {campaign: current, affected: {environment: pydantic-ai}}
current-autogen: {campaign: current, affected: {environment: autogen}}
