- id: fortdiff
  name: fortdiff
  description: Refuse a commit that introduces an error, such as a race
  language: rust
  entry: fortdiff git --staged --max-verdict changed --fail-on error
  pass_filenames: false
  files: (?i)\.(f\d*|for|ftn|fpp|cuf|pf|h90|fh|fi|inc|c|h)$
