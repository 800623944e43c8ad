name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # go-version-file would take go.mod's exact patch, without the security fixes since.
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
      # .ci/run installs the programs that the tests compare with.
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  macos:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          check-latest: true
      - run: go build -trimpath ./cmd/...
        env: {CGO_ENABLED: "0", GOOS: darwin, GOARCH: arm64}
