# The service, and for a trial its two servers as well.
ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends postgresql redis-server >/dev/null \
    && ln -s /usr/lib/postgresql/*/bin /opt/postgres && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/venv/bin:/opt/postgres:$PATH PYTHONUNBUFFERED=1
WORKDIR /app
COPY requirements.txt ./
RUN python -m venv /opt/venv && pip install --quiet --no-cache-dir --disable-pip-version-check -r requirements.txt
COPY common.py fragile.py hardened.py ./
USER 65534:65534
