# shellcheck shell=bash
# shellcheck disable=SC2154  # install.sh sets the variables that aren't set here
# The full form of the checks in tests/trust. docs/reliability.md describes them.

trust_parts=(behaviour alone stacks steps expressions harm parsers access sanitizers)

# conda-forge's Pythons come without their tests, and Debian 12 has only 3.11's. So this unpacks
# Debian 13's packages, from the mirror that apt uses, and leaves the system's lists alone.
install_python_tests() {
  local folder=$environments/../python-tests mirror
  [[ ! -f $folder/test/__init__.py ]] || return 0
  say "Unpacking the tests in Debian 13's libpython3.13-stdlib and -testsuite into $folder"
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
  mkdir -p "$folder/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" \
    >"$folder/sources.list"
  local apt=(apt-get -qq -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder" -o Acquire::Languages=none)
  (
    cd "$folder" && "${apt[@]}" update && "${apt[@]}" download libpython3.13-{stdlib,testsuite} &&
      for package in *.deb; do dpkg-deb --extract "$package" .; done &&
      mv usr/lib/python3.13/test . && rm -rf usr lists ./*.deb ./*.bin
  ) || fail "apt could not fetch them."
}

# Runs end-to-end tests on a Sonde that is built with a sanitizer, and fails on any report.
test_sanitized() {
  local sanitizer=$1 folder=$PWD/build/${1%%,*} status=0
  shift
  say "Building with -fsanitize=$sanitizer"
  cmake -S . -B "$folder" -G Ninja -DSONDE_SANITIZE="$sanitizer" >/dev/null
  cmake --build "$folder" --parallel "$(nproc)"
  rm -f "$folder"/report.*
  local log=log_path=$folder/report
  SONDE=$folder/bin/sonde ASAN_OPTIONS=$log:detect_leaks=0:verify_asan_link_order=0 \
    UBSAN_OPTIONS=$log TSAN_OPTIONS=$log \
    run_pytest "$@" || status=1
  ! compgen -G "$folder/report.*" || status=1
  return $status
}

trust() {
  local parts=() part failed=() percent=100 seed=1
  while (($# > 0)); do
    case $1 in
      --percent | --seed)
        [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "$1 takes a whole number, from 1."
        if [[ $1 == --seed ]]; then seed=$2; else percent=$2; fi
        shift
        ;;
      *)
        [[ " ${trust_parts[*]} " == *" $1 "* ]] ||
          fail "There is no check '$1'. There are: ${trust_parts[*]}."
        parts+=("$1")
        ;;
    esac
    shift
  done
  ((${#parts[@]} > 0)) || parts=("${trust_parts[@]}")
  prepare_tests
  for part in "${parts[@]}"; do
    say "Checking: $part"
    [[ $part != behaviour ]] || install_python_tests
    if [[ $part == parsers ]]; then
      cmake -B build -DSONDE_FUZZ_LEVEL=1 >/dev/null
      build fuzzers
    fi
    if [[ $part == sanitizers ]]; then
      test_sanitized address,undefined || failed+=(ASan/UBSan)
      test_sanitized thread tests/editors tests/cli || failed+=(TSan)
    else
      SONDE_TRUST_PERCENT=$percent SONDE_TRUST_SEED=$seed run_pytest "tests/trust/test_$part.py" ||
        failed+=("$part")
    fi
  done
  ((${#failed[@]} == 0)) || fail "These failed: ${failed[*]}."
}
