---
name: CI
"on":
  pull_request:
  push:
    branches: [main]
    tags: ["*"]
  schedule:
    - cron: "17 3 * * 1"
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
