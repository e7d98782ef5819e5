PYTHON ?= python3
BIN := .venv/bin
# pip compiles no editable install, and under PYTHONDONTWRITEBYTECODE each shim would do it as it starts.
COMPILE := $(BIN)/python -m compileall -q chaos_agents

.PHONY: install demo check gallery benchmarks test test-system test-lowest test-slow test-model test-cluster test-cluster-slow lint generate

install: .venv/installed

demo: .venv/installed
	$(BIN)/chaos-agents demo

check: lint test

gallery: .venv/installed-dev
	$(BIN)/python -m gallery

# Needs nginx, wrk, socat, redis-server and Postgres.
benchmarks: .venv/installed-dev
	$(BIN)/python -m benchmarks

test: .venv/installed-dev
	$(BIN)/pytest -q -rfEs -n 2 --dist worksteal

# These mostly wait for real processes, so there are more workers than cores.
test-system: .venv/installed-dev
	$(BIN)/pytest -q -rfEs -n 3 --dist worksteal -m 'system and not slow'

# The lowest version of each dependency that pyproject.toml allows, with the tests that need no SDK.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct -e .
	$(BIN)/uv pip install --quiet --python .venv/lowest hypothesis pytest pytest-asyncio
	.venv/lowest/bin/pytest -q -m 'not slow and not cluster' tests/base tests/spec tests/kubernetes \
		tests/tasks/test_shapes.py tests/tasks/test_runs.py tests/local/test_routes.py \
		tests/shim/test_forwarding.py tests/shim/test_control.py tests/cli/test_library.py tests/report/test_runs.py

test-slow: .venv/installed-dev .venv/installed-frameworks .venv/installed-adk
	CHAOS_AGENTS_TEST_FRAMEWORKS=.venv/frameworks/bin/python CHAOS_AGENTS_TEST_ADK=.venv/adk/bin/adk \
		$(BIN)/pytest -q -m 'slow and not cluster'

# Serves HuggingFaceTB/SmolLM2-360M-Instruct on loopback. It downloads that model, and needs llama.cpp.
test-model: .venv/installed-dev .venv/model.gguf
	$(if $(shell command -v llama-server),,$(error install llama.cpp, so that llama-server is on PATH))
	CHAOS_AGENTS_TEST_GGUF=.venv/model.gguf $(BIN)/pytest -q -m slow tests/model

# Installs the operator in the cluster that CHAOS_AGENTS_TEST_KUBECONFIG names. See docs/kubernetes.md.
test-cluster: .venv/installed-dev
	$(if $(CHAOS_AGENTS_TEST_KUBECONFIG),,$(error set CHAOS_AGENTS_TEST_KUBECONFIG and CHAOS_AGENTS_TEST_IMAGE))
	$(BIN)/pytest -q -m 'cluster and not slow'

# Schedules, upgrades, a full disk and the like, in the same cluster. One test needs Prometheus on PATH.
test-cluster-slow: .venv/installed-dev
	$(if $(CHAOS_AGENTS_TEST_KUBECONFIG),,$(error set CHAOS_AGENTS_TEST_KUBECONFIG and CHAOS_AGENTS_TEST_IMAGE))
	$(BIN)/pytest -q -m 'cluster and slow'

# operator/ is rendered only where helm is installed. CI checks it in any case.
generate: .venv/installed-dev
	$(BIN)/python -m tools.generate $(if $(shell command -v helm),,--without-helm)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p chaos_agents -p tools
	$(BIN)/lint-imports --no-logo
	$(BIN)/python -m tools.generate --check --without-helm
	$(if $(shell command -v actionlint),actionlint,@echo "actionlint is not on PATH, so the workflows are not checked")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	$(COMPILE)
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	$(COMPILE)
	touch .venv/installed $@

.venv/installed-model: tests/model/requirements.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/model
	.venv/model/bin/pip install --quiet -r $<
	touch $@

.venv/model.gguf: .venv/installed-model
	.venv/model/bin/python tests/model/convert.py HuggingFaceTB/SmolLM2-360M-Instruct $@

.venv/installed-adk: tests/learning/adk/requirements.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/adk
	.venv/adk/bin/pip install --quiet -r $<
	touch $@

# CrewAI and AutoGen need older SDKs than the other tests.
.venv/installed-frameworks: tests/probes/requirements.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv/frameworks
	.venv/frameworks/bin/pip install --quiet -r $<
	touch $@
