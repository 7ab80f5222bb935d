name: fortdiff review
description: Review the Fortran and C of a pull request by its structure
inputs:
  token:
    description: Needs write access to pull requests; without it the review stays in the job
    default: ${{ github.token }}
  fail-on:
    description: Fail on this level or higher (never, error, warning, changed, rounding, directives)
    default: never
  arguments:
    description: More arguments for `fortdiff review`, split at blanks
    default: ""
  install-only:
    description: Review nothing; on the default branch this fills a cache that every pull request can read
    default: "false"
runs:
  using: composite
  steps:
    - id: release
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: |
        if [[ $REF == v[0-9]* ]]; then
          "$GITHUB_ACTION_PATH/.github/install-release" "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$REF" "$RUNNER_TEMP/fortdiff" >> "$GITHUB_OUTPUT"
        fi
    - id: source
      if: steps.release.outputs.found != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/fortdiff
        key: fortdiff-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - id: build
      if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # In the checkout, cargo would obey the pull request's own configuration and toolchain file.
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/fortdiff" --target-dir "$RUNNER_TEMP/fortdiff-build"
    # At once, since a review that fails the job would keep it from being saved at the end.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/fortdiff
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - if: inputs.install-only != 'true'
      shell: bash
      env:
        FORTDIFF_TOKEN: ${{ inputs.token }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -r -a arguments <<< "${ARGUMENTS//$'\n'/ }"
        "$RUNNER_TEMP/fortdiff/bin/fortdiff" review --fail-on "$FAIL_ON" "${arguments[@]}"
