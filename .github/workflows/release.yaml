name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # go-version-file would take go.mod's exact patch, without the security fixes since.
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
      - run: scripts/check-install
        env: {CGO_ENABLED: "0", GOFLAGS: -trimpath}
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean --timeout 90m
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Publish the base images
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          mkdir unpacked
          tar -xzf dist/reeve_*_linux_amd64.tar.gz -C unpacked
          publish() {
            unpacked/reeve build --runtime-only --push --base "$2" --sbom "runtime$1.cdx.json" \
              --tag "ghcr.io/${GITHUB_REPOSITORY,,}-runtime:$GITHUB_REF_NAME$1" \
              --platform linux/amd64,linux/arm64,linux/ppc64le,linux/s390x \
              --label vendor=reeve --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          }
          publish "" scratch
          publish -ubi9 registry.access.redhat.com/ubi9/ubi:latest
          gh release upload "$GITHUB_REF_NAME" runtime*.cdx.json
