#!/bin/bash
# `sonde tutorial [FOLDER]`. It shows each section of tutorial.md, and runs the commands in it.
set -eu
here=$(dirname "$(readlink -f "$0")")
PATH=$(readlink -f "$here/../../../bin"):$PATH

fail() {
  echo "sonde: $1" >&2
  exit 2
}

if [[ $# -gt 1 || ${1:-} == -* ]]; then
  echo "Usage: sonde tutorial [FOLDER]    The lesson's files go to FOLDER (./sonde-tutorial)."
  [[ $1 == -h || $1 == --help ]] || exit 2
  exit 0
fi
for tool in g++ gdb python3; do
  command -v $tool >/dev/null || fail "the tutorial needs $tool. Install it, and start again."
done
folder=${1:-sonde-tutorial}
{ mkdir -p "$folder" && cd "$folder"; } ||
  fail "can't use $folder. Name another: sonde tutorial FOLDER"
# A learner's fixes are kept.
for file in main.py ops.cpp blur.cu; do [[ -e $file ]] || cp "$here/$file" .; done
echo "The lesson's files are in $PWD."

# Ctrl-C is for Sonde, or for the program, while one runs.
run() {
  local answer
  printf '$ %s\n' "$1"
  if [[ $1 != "sonde cc "* ]]; then
    read -r -p "Enter runs it, s skips it, q ends the tutorial: " answer || exit 0
    [[ $answer != q ]] || exit 0
    [[ $answer != s ]] || return 0
  fi
  trap : INT
  eval "$1" 3<&- || [[ $1 != "sonde cc "* ]] || fail "the lesson did not build."
  trap - INT
}

teaching='' commands=''
while IFS= read -r -u 3 line; do
  case $line in
    '## '*) teaching=yes && printf '\n=== %s ===\n' "${line#'## '}" ;;
    '```sh') commands=$teaching ;;
    '```'*) commands='' ;;
    *) if [[ $commands ]]; then run "$line"; elif [[ $teaching ]]; then echo "${line//\`/}"; fi ;;
  esac
done 3<"$here/tutorial.md"
