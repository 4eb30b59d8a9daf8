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

# These two take the names of lists in scripts/debian.
missing_packages() {
  local list package
  for list; do
    while read -r package; do
      [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
        echo "$package"
    done < <(grep -Eo '^[^# ]+' "scripts/debian/$list.txt")
  done
}

install_packages() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  if have dpkg-query; then
    apt_install "${missing[@]}"
  else
    say "This is not Debian. Going on as if it had the equivalents of: ${missing[*]}"
  fi
}

# Whether the tools for a build are to come from conda-forge. A build folder keeps its first choice.
builds_with_conda() {
  if [[ -f build/CMakeCache.txt ]]; then
    grep -qF "$environments/conda-build/" build/CMakeCache.txt
  elif [[ -n ${SONDE_TOOLS:-} ]]; then
    [[ $SONDE_TOOLS == conda || $SONDE_TOOLS == system ]] || fail "SONDE_TOOLS is conda or system."
    [[ $SONDE_TOOLS == conda ]]
  else
    { have micromamba || have mamba || have conda; } && [[ -n $(missing_packages build) ]] &&
      ! { have apt-get && { ((EUID == 0)) || sudo -n true 2>/dev/null; }; }
  fi
}

install_build_tools() {
  if ! builds_with_conda; then
    install_packages build
    return
  fi
  install_environments scripts/conda-build.txt
  local tools=$environments/conda-build
  [[ -d $tools ]] || fail "There are no tools to build with. SONDE_TOOLS=system takes the system's."
  export PATH=$tools/bin:$PATH CC=$tools/bin/gcc CXX=$tools/bin/g++ PYTHON=$tools/bin/python3
  export CMAKE_PREFIX_PATH=$tools PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig:$tools/share/pkgconfig
  say "Using the compiler and gdb in $tools/bin. Put that on PATH to run Sonde with them."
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
