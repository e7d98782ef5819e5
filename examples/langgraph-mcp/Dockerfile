ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1
WORKDIR /app
COPY requirements.txt ./
RUN python -m venv /opt/venv && pip install --quiet --no-cache-dir --disable-pip-version-check -r requirements.txt
COPY agent.py tools.py ./
USER 65532:65532
