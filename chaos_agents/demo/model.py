"""Serves the scripted model with the script in model.yaml, for the demo and the examples."""

from pathlib import Path

import yaml

from chaos_agents.demo.serving import serve
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.server import application

SCRIPT = Script.model_validate(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))

if __name__ == "__main__":
    serve(application(SCRIPT))
