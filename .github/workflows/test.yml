name: test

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
    timeout-minutes: 40
    container:
      image: debian:12
      options: --privileged --init # the tests make namespaces and open perf events
    steps:
      - run: apt-get update && apt-get install -y ca-certificates curl git bzip2 libicu72
      - uses: actions/checkout@v4
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/test
        env:
          CI: "false" # lets the tests on other people's recordings skip, since those are not in this repository
