# shellcheck shell=bash
# How ./dev gets its tools. Nothing is installed without first being named.

environments=$HOME/.cache/sonde-dev/envs
# Debian's own, which sees Debian's Python packages whatever comes first on PATH.
# shellcheck disable=SC2034
system_python=/usr/bin/python3

say() {
  echo "== $*" >&2
}

fail() {
  echo "./dev: $*" >&2
  exit 1
}

have() {
  command -v "$1" >/dev/null
}

# Outside CI the work goes on without the tool.
lacking() {
  [[ -z ${CI:-} ]] || fail "$*"
  say "$*"
}

apt_install() {
  local as_root=()
  say "Installing with apt-get: $*"
  if ((EUID != 0)); then
    have sudo || fail "That needs root, and there is no sudo. As root, run: apt-get install $*"
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update || say "The package lists could not all be updated; trying with those at hand"
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null ||
    fail "The packages could not be installed. As root, run: apt-get install $*"
}

# Takes the names of lists in scripts/debian.
install_packages() {
  local list package wanted=() missing=()
  for list; do
    mapfile -t -O "${#wanted[@]}" wanted < <(grep -Eo '^[^# ]+' "scripts/debian/$list.txt")
  done
  if ! have dpkg-query; then
    say "This is not Debian. Going on as if it had the equivalents of: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# Takes files that list conda-forge packages. An environment is made again when its list changes.
install_environments() {
  local list name conda candidate missing=()
  for list; do
    name=$(basename "$list" .txt)
    cmp -s "$list" "$environments/$name/.made-from" || missing+=("$list")
  done
  ((${#missing[@]} > 0)) || return 0
  for candidate in micromamba mamba conda; do
    if have $candidate; then conda=${conda:-$candidate}; fi
  done
  if [[ -z ${conda:-} ]]; then
    lacking "There is no micromamba, mamba or conda. What needs these can't run: ${missing[*]}"
    return
  fi
  for list in "${missing[@]}"; do
    name=$(basename "$list" .txt)
    say "Installing from conda-forge into $environments/$name: $(paste -sd ' ' "$list")"
    rm -rf "${environments:?}/$name"
    if "$conda" create --quiet --yes --prefix "$environments/$name" \
      --override-channels --channel conda-forge --file "$list" >/dev/null; then
      cp "$list" "$environments/$name/.made-from"
    else
      rm -rf "${environments:?}/$name"
      lacking "$conda could not make '$name'. What needs it can't run."
    fi
  done
}

install_node_modules() {
  local folder=editors/vscode
  ! cmp -s $folder/package-lock.json $folder/node_modules/.made-from || return 0
  have npm || apt_install nodejs npm
  say "Installing with npm into $folder/node_modules: what $folder/package.json lists"
  (cd $folder && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null) ||
    fail "npm could not install them."
  cp $folder/package-lock.json $folder/node_modules/.made-from
}
