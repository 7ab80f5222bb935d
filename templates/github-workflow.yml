# Copy to .github/workflows/fortdiff.yml, and name the repository and the revision of fortdiff.
name: fortdiff
on: pull_request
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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/fortdiff@REVISION
        with:
          fail-on: error
