# One image for the operator, the shim, the load and the demo.
ARG BASE_IMAGE=python:3.11.13-slim-bookworm

FROM ${BASE_IMAGE} AS build
RUN python -m venv /opt/build
WORKDIR /source
COPY pyproject.toml ./
RUN python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
    > requirements.txt
COPY LICENSE README.md constraints.txt ./
COPY chaos_agents chaos_agents
RUN /opt/build/bin/pip wheel --quiet --no-cache-dir --no-deps --wheel-dir dist .

FROM ${BASE_IMAGE}
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# The root is read-only in a pod, so what is not compiled here is compiled at every start of a shim.
# pip compiles what it installs, but slim images come without the standard library's bytecode.
RUN python -m compileall -q -x 'test|lib2to3' "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && python -m venv /opt/venv
COPY --from=build /source/requirements.txt /source/constraints.txt /opt/install/
RUN pip install --quiet -r /opt/install/requirements.txt -c /opt/install/constraints.txt
COPY --from=build /source/dist /opt/install/
RUN pip install --quiet --no-deps /opt/install/*.whl

LABEL org.opencontainers.image.title="chaos-agents" \
      org.opencontainers.image.description="Chaos engineering for LLM agents"
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
CMD ["python", "-m", "chaos_agents.operator"]
