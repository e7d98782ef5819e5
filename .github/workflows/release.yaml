# This workflow has never been run. It is only checked with actionlint.
name: release
on:
  push: {tags: ["v[0-9]+.[0-9]+.[0-9]+"]}
permissions: {contents: read}
jobs:
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/setup-python@v5.6.0
        with: {python-version: "3.11"}
      - name: The tag is the version of both wheels and of the chart
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version = \"$version\"" pyproject.toml
          grep -Fx "version = \"$version\"" wheels/kit/pyproject.toml
          grep -Fx "version: $version" charts/chaos-agents/Chart.yaml
          grep -Fx "appVersion: $version" charts/chaos-agents/Chart.yaml
      - run: pip wheel --no-deps --wheel-dir dist . ./wheels/kit
      - uses: actions/upload-artifact@v4.6.2
        with: {name: wheels, path: dist, if-no-files-found: error}
  publish:
    needs: wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions: {contents: write, packages: write}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4.2.2
      - uses: actions/download-artifact@v4.3.0
        with: {name: wheels, path: dist}
      - uses: docker/setup-qemu-action@v3.6.0
      - uses: docker/setup-buildx-action@v3.11.1
      - uses: azure/setup-helm@v4.3.0
        with: {version: v3.19.0}
      - name: Name the image and the chart, in lower case as the registry wants it
        run: |
          {
            echo "VERSION=${GITHUB_REF_NAME#v}"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/chaos-agents"
            echo "CHARTS=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          } >>"$GITHUB_ENV"
      - name: Log in to the registry
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
      - name: Push the image
        run: >-
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$IMAGE:$VERSION"
          --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Push the chart, with that image as its default
        run: |
          sed -i "s|^  repository: chaos-agents\$|  repository: $IMAGE|" charts/chaos-agents/values.yaml
          helm template charts/chaos-agents --kube-version 1.34.0 | grep -F "$IMAGE:$VERSION"
          helm package charts/chaos-agents --destination dist
          helm push "dist/chaos-agents-$VERSION.tgz" "$CHARTS"
      - name: Make the release, with the wheels and the chart
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "See CHANGELOG.md."
