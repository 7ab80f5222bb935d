- id: fortdiff
  name: fortdiff
  description: Refuse a commit that introduces an error, such as a race
  language: rust
  entry: fortdiff hook --max-verdict changed --fail-on error
  require_serial: true
  files: (?i)\.(f\d*|for|ftn|fpp|cuf|pf|[hi]90|fypp|fy|fh|fi|inc|c|h|src|usr|cmn|com|blk|ins)(\.in)?$
