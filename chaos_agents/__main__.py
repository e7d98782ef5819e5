"""`python -m chaos_agents` is the `chaos-agents` command."""

from chaos_agents.cli.main import main

if __name__ == "__main__":
    main()
