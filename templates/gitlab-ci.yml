# Copy into .gitlab-ci.yml, and set these in the project's CI/CD variables:
#   FORTDIFF_TOKEN       a masked project access token with the scope `api`
#   FORTDIFF_REPOSITORY  the git address of fortdiff, unless the image has the program
#   FORTDIFF_REVISION    its tag or commit
fortdiff:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # The Code Quality widget shows nothing until the target branch has a report too.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # Two jobs at once could both find no summary, and both post one.
  resource_group: fortdiff-$CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
  script:
    # In the checkout, cargo would obey the merge request's own configuration and toolchain file.
    - test -z "$CI_MERGE_REQUEST_IID" || command -v fortdiff || (cd / && cargo install --locked --git "$FORTDIFF_REPOSITORY" --rev "$FORTDIFF_REVISION" fortdiff)
    # A request's report has only what it introduces, so the target branch's is empty.
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ]; then
        fortdiff review --fail-on error --format gitlab --output gl-code-quality-report.json
      else
        echo '[]' > gl-code-quality-report.json
      fi
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
