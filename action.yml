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
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort | tr '\n' '\0' | xargs -0 cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/fortdiff
        key: fortdiff-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      # In the checkout, cargo would obey the pull request's own configuration and toolchain file.
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/fortdiff" --target-dir "$RUNNER_TEMP/fortdiff-build"
    - shell: bash
      env:
        FORTDIFF_TOKEN: ${{ inputs.token }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        read -r -a arguments <<< "${ARGUMENTS//$'\n'/ }"
        "$RUNNER_TEMP/fortdiff/bin/fortdiff" review --fail-on "$FAIL_ON" "${arguments[@]}"
