# shellcheck shell=bash
# shellcheck disable=SC2154  # install.sh sets the variables that aren't set here
# The packages. The .deb holds the ordinary build, and the others one that runs on older systems.

# With conda-forge's compiler, which has the headers and libraries of an old glibc.
build_portable() {
  local tools=$environments/portable
  local compilers=$tools/bin/x86_64-conda-linux-gnu
  mkdir -p build/portable
  PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig:$tools/share/pkgconfig PKG_CONFIG_PATH='' \
    cmake -S . -B build/portable -G Ninja -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_COMPILER="$compilers-gcc" -DCMAKE_CXX_COMPILER="$compilers-g++" \
    -DCMAKE_C_FLAGS= -DCMAKE_CXX_FLAGS="-isystem $tools/include" \
    -DCMAKE_FIND_ROOT_PATH="$tools" -DCMAKE_PREFIX_PATH="$tools" \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
    >build/portable/configure.log 2>&1 || {
    cat build/portable/configure.log >&2
    fail "CMake could not configure the portable build. Remove build/portable, and try again."
  }
  say "Building for older systems"
  cmake --build build/portable --parallel "$(nproc)"
}

package() {
  local portable=()
  install_packages build
  install_node_modules
  install_environments packaging/portable.txt
  build
  if [[ -d $environments/portable ]]; then
    build_portable
    portable=(build/portable "$environments/portable")
  else
    say "The packages will need a glibc as new as this machine's."
  fi
  say "Packing"
  "$system_python" -B packaging/make_packages.py dist build "${portable[@]}"
}
