"""Writes the man page and the shell completions from `sonde --help`, so that they can't drift.

Usage: reference.py SONDE SHARE_FOLDER
"""

from __future__ import annotations

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Option:
    letter: str
    name: str
    value: str
    summary: str

    @property
    def spellings(self) -> list[str]:
        return [*([f"-{self.letter}"] if self.letter else []), f"--{self.name}"]


class Help:
    def __init__(self, text: str) -> None:
        self.purpose = text.splitlines()[0]
        head, _, self.examples = text.partition("Examples:\n")
        self.usages: list[tuple[str, str]] = re.findall(
            r"^  sonde (\S.*?) +([A-Z][a-z].*)$", head, re.M
        )
        option = r"^  (?:-(\w),)? +--([\w-]+) ?(\S*) +(.*)$"
        self.options = [Option(*found) for found in re.findall(option, head, re.M)]
        named = {usage.split()[0].strip("[]"): summary for usage, summary in self.usages}
        self.commands = {name: summary for name, summary in named.items() if name.isalpha()}


def roff(text: str) -> str:
    return text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def man_page(help: Help, version: str) -> str:
    lines = [f'.TH SONDE 1 "" "{version}"', ".SH NAME", "sonde \\- debug Python, C++ and kernels"]
    lines += [".SH DESCRIPTION", roff(help.purpose), ".SH COMMANDS"]
    for usage, summary in help.usages:
        lines += [".TP", f"\\fBsonde\\fR {roff(usage)}", roff(summary)]
    lines += [".SH OPTIONS", "They come before the program."]
    for option in help.options:
        names = roff(", ".join(option.spellings))
        lines += [".TP", f"\\fB{names}\\fR \\fI{option.value}\\fR", roff(option.summary)]
    lines += [".SH EXAMPLES", ".nf", roff(help.examples.rstrip()), ".fi", ".SH SEE ALSO"]
    lines += ["\\fBhelp\\fR at the prompt, and the manual in share/doc/sonde."]
    return "\n".join(lines)


def for_bash(help: Help) -> str:
    options = " ".join(f"--{option.name}" for option in help.options)
    return f"""_sonde() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} commands="{" ".join(help.commands)}"
  if [[ $word == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "{options}" -- "$word")
  elif ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$word"; compgen -f -- "$word")
  fi
}}
complete -o default -o filenames -F _sonde sonde"""


def plain(summary: str) -> str:
    return re.sub(r"['\[\]\\]", "", summary)


def for_zsh(help: Help) -> str:
    specs = [
        f"'*{spelling}[{plain(option.summary)}]{':value:_files' if option.value else ''}'"
        for option in help.options
        for spelling in option.spellings
    ]
    commands = " ".join(help.commands)
    specs += [f"'1: :{{_alternative \"commands:command:({commands})\" files:file:_files}}'"]
    return " \\\n  ".join(["#compdef sonde\n_arguments", *specs, "'*:argument:_files'"])


def for_fish(help: Help) -> str:
    lines = [
        f"complete -c sonde -n __fish_use_subcommand -a {name} -d '{plain(summary)}'"
        for name, summary in help.commands.items()
    ]
    for option in help.options:
        flags = (f" -s {option.letter}" if option.letter else "") + (" -r" if option.value else "")
        lines.append(f"complete -c sonde -l {option.name}{flags} -d '{plain(option.summary)}'")
    return "\n".join(lines)


def main(sonde: str, share: str) -> None:
    help = Help(subprocess.check_output([sonde, "--help"], text=True))
    version = subprocess.check_output([sonde, "--version"], text=True).strip()
    for name, text in {
        "bash-completion/completions/sonde": for_bash(help),
        "zsh/vendor-completions/_sonde": for_zsh(help),
        "fish/vendor_completions.d/sonde.fish": for_fish(help),
        "man/man1/sonde.1": man_page(help, version),
    }.items():
        Path(share, name).parent.mkdir(parents=True, exist_ok=True)
        Path(share, name).write_text(text + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
