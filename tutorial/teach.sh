#!/bin/bash
# `sonde tutorial [FOLDER]`. It shows each section of tutorial.md, and runs the commands in it.
set -eu
here=$(dirname "$(readlink -f "$0")")
PATH=$(readlink -f "$here/../../../bin"):$PATH

fail() {
  echo "sonde: $1" >&2
  exit 2
}

only_build=''
if [[ ${1:-} == --build ]]; then only_build=yes && shift; fi
if [[ $# -gt 1 || ${1:-} == -* ]]; then
  echo "Usage: sonde tutorial [--build] [FOLDER]"
  echo "The lesson's files go to FOLDER (./sonde-tutorial). --build ends once they are built."
  [[ $1 == -h || $1 == --help ]] || exit 2
  exit 0
fi
for tool in g++ "${SONDE_GDB:-gdb}" python3; do
  command -v "$tool" >/dev/null || fail "the tutorial needs $tool. Install it, and start again."
done
folder=${1:-sonde-tutorial}
{ mkdir -p "$folder" && cd "$folder"; } ||
  fail "can't use $folder. Name another: sonde tutorial FOLDER"
# A learner's fixes are kept.
for file in main.py ops.cpp blur.cu train.py entropy.cu; do [[ -e $file ]] || cp "$here/$file" .; done
echo "The lesson's files are in $PWD."$'\n'

has_screen=''
if [[ -t 0 && -t 1 && ${TERM:-dumb} != dumb ]]; then has_screen=yes; fi

# Sonde's answers scroll the lesson away, so what there is to type stays on the bottom rows.
pin() {
  local rows columns line lines top
  read -r rows columns < <(stty size)
  ((rows >= 12 && columns >= 40)) || return 0
  mapfile -t lines < <(fold -s -w $((columns - 1)) <<<"Type in turn: $1")
  top=$((rows - ${#lines[@]}))
  # Make room, let only the rows above scroll, and write below them. ESC 7 and 8 keep the cursor.
  printf '\n%.0s' "${lines[@]}"
  printf '\e[%dA\e7\e[1;%dr' ${#lines[@]} $top
  for line in "${lines[@]}"; do printf '\e[%d;1H\e[7m%-*s\e[0m' $((++top)) "$columns" "$line"; done
  printf '\e8'
  trap unpin EXIT
  pinned=yes
}

unpin() {
  [[ -z $pinned ]] || printf '\e7\e[r\e8\e[J'
  pinned=''
}

# Ctrl-C is for Sonde, or for the program, while one runs.
run() {
  local answer
  printf '$ %s\n' "$1"
  if [[ $1 == "sonde cc "* ]]; then
    eval "$1" 3<&- || fail "the lesson did not build. Correct or delete the file that is named above."
    [[ -z $only_build ]] || exit 0
    return
  fi
  read -r -p "Enter runs it, s skips it, q ends the tutorial: " answer || exit 0
  [[ $answer != q ]] || exit 0
  [[ $answer != s ]] || return 0
  [[ -z $has_screen || -z $to_type ]] || pin "$to_type"
  trap : INT
  eval "$1" 3<&- || true
  trap - INT
  unpin
}

show() {
  if [[ $1 == '    '* ]]; then
    local command=${1#    }
    to_type+="${to_type:+ | }${command%%  *}"
  fi
  # shellcheck disable=SC2001,SC2016
  if [[ $has_screen ]]; then sed 's/`\([^`]*\)`/\x1b[1m\1\x1b[0m/g' <<<"$1"; else echo "$1"; fi
}

teaching='' commands='' to_type='' pinned=''
while IFS= read -r -u 3 text; do
  case $text in
    '## '*) teaching=yes to_type='' && printf '=== %s ===\n' "${text#'## '}" ;;
    '```sh') commands=$teaching ;;
    '```'*) commands='' ;;
    *) if [[ $commands ]]; then run "$text"; elif [[ $teaching ]]; then show "$text"; fi ;;
  esac
done 3<"$here/tutorial.md"
