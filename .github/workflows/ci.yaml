name: ci
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}
env:
  IMAGE: chaos-agents:test
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with: {python-version: "3.11"}
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 && echo "$HOME/go/bin" >>"$GITHUB_PATH"
      - run: make check test-system test-lowest
  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with: {python-version: "3.11"}
      - uses: azure/setup-helm@v4.3.0
        with: {version: v3.19.0}
      - uses: helm/kind-action@v1.12.0
        with: {version: v0.30.0, node_image: "kindest/node:v1.34.0", kubectl_version: v1.34.0, cluster_name: chaos}
      - run: docker build -t "$IMAGE" . && kind load docker-image --name chaos "$IMAGE"
      - run: helm lint --strict charts/chaos-agents && helm package charts/chaos-agents --destination dist
      - run: CHAOS_AGENTS_TEST_KUBECONFIG=~/.kube/config CHAOS_AGENTS_TEST_IMAGE="$IMAGE" make test-cluster
      - uses: actions/upload-artifact@v4.6.2
        with: {name: chart, path: dist}
