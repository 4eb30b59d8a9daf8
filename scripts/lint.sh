# shellcheck shell=bash
# shellcheck disable=SC2154  # install.sh sets the variables that aren't set here
# Every linter, each on the files of its language.

# Runs a command on those of `files` that match a pattern, if any do.
lint_with() {
  local name=$1 pattern=$2 matching
  shift 2
  mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -E "$pattern")
  ((${#matching[@]} > 0)) || return 0
  say "Running $name"
  "$@" "${matching[@]}" || faulted+=("$name")
}

lint_extension() {
  install_node_modules
  (cd editors/vscode && npm run --silent lint)
}

# Each folder's scripts are apart from the others', and may have the same names.
check_types() {
  local folder status=0
  for folder in $(dirname "$@" | sed -E 's,^(bench)/.*,\1,' | sort -u); do
    "$system_python" -m mypy "$folder" || status=1
  done
  return $status
}

# Takes files and folders. With none, it takes all that git doesn't ignore.
lint() {
  local file files=() faulted=() ruff=$environments/lint/bin/ruff
  while IFS= read -r -d '' file; do
    [[ ! -f $file ]] || files+=("$file")
  done < <(git ls-files -z --cached --others --exclude-standard -- "$@")
  ((${#files[@]} > 0)) || fail "There is nothing to lint in: ${*:-this folder}"

  lint_with clang-format '\.(c|cpp|h|cu|cuh|hip)$' clang-format --dry-run --Werror
  lint_with shellcheck '(\.sh|^dev|^\.ci/run)$' shellcheck --external-sources
  if [[ -x $ruff ]]; then
    lint_with ruff '\.py$' "$ruff" check --quiet --force-exclude
    lint_with "ruff format" '\.py$' "$ruff" format --quiet --force-exclude --diff
  else
    lacking "Skipping ruff, which comes from conda-forge."
  fi
  lint_with mypy '^(bench|examples|packaging|runtime|scripts|tutorial)/.*\.py$' check_types
  lint_with "tsc and eslint" '^editors/vscode/.*\.(ts|mjs|js)$' lint_extension
  lint_with clang-tidy '\.(c|cpp|h)$' "$system_python" scripts/tidy.py

  ((${#faulted[@]} == 0)) && return
  say "These linters found faults: ${faulted[*]}"
  return 1
}
