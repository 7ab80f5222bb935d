# Copy to .github/workflows/fortdiff.yml, and name the repository and the revision of fortdiff.
name: fortdiff
on:
  pull_request:
  # A cache serves all pull requests only if it was made here. A release's tag as the revision needs none.
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: write
# Two jobs at once could both find no summary, and both post one.
concurrency:
  group: fortdiff-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/fortdiff@REVISION
        with:
          fail-on: error
          install-only: ${{ github.event_name == 'push' }}
