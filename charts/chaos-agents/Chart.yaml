apiVersion: v2
name: chaos-agents
description: Chaos engineering for LLM agents
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.33.0-0"
keywords: [chaos-engineering, llm, agents, testing]
