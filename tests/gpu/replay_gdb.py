#!/usr/bin/python3
"""Stands in for a vendor's gdb on a machine with a GPU, as SONDE_GDB.

The host is traced by a real gdb. When the stand-in driver runs a kernel, this walks one thread
along a list of lines and reports its stops. THOSE RECORDS ARE WRITTEN FROM DOCUMENTATION.
For CUDA, what is asked about the stopped kernel is answered by the real cuda-gdb, on a synthetic
core for that line. For ROCm, the answers are from documentation too.

$REPLAY is JSON: vendor, gdb, file, lines, cores (one for each line), and optionally fault (a line),
warning (a line of gdb's to print) and misfocus (say yes to a switch and do nothing).
"""

import json
import os
import re
import select
import subprocess
import sys

SCENE = json.loads(os.environ["REPLAY"])
LINES, FILE = SCENE["lines"], SCENE["file"]
OWN = "999999999"  # the token of this script's own commands


def say(*lines):
    os.write(1, "".join(f"{line}\n" for line in lines).encode())


def start_gdb():
    words = [SCENE["gdb"], *sys.argv[1:]]
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def frame(line):
    return f'addr="0x600010000000",func="scale",fullname="{FILE}",line="{line}"'


class Cuda:
    FAULT = (
        'reason="signal-received",signal-name="CUDA_EXCEPTION_14",'
        'signal-meaning="Warp Illegal Address"'
    )

    def __init__(self):
        self.gdb = None
        self.focused = False

    def stop(self, at, reason):
        if self.gdb:
            self.gdb.kill()
        self.gdb = start_gdb()
        self.output = os.fdopen(self.gdb.stdout.fileno(), closefd=False)
        self.ask(f"-target-select cudacore {SCENE['cores'][at]}")
        self.ask("-cuda-focus-switch kernel 0 block (1,0,0) thread (36,0,0)")
        self.focused = True
        focus = (
            'CudaFocus={device="0",sm="1",warp="1",lane="4",kernel="0",grid="1",'
            'blockIdx="(1,0,0)",threadIdx="(36,0,0)"}'
        )
        place = f'frame={{{frame(LINES[at])},arch="m68k"}}'
        return ",".join(filter(None, ["*stopped", focus, reason, place, 'thread-id="1"']))

    def ask(self, command):
        self.gdb.stdin.write(f"{OWN}{command}\n".encode())
        for line in self.output:
            if line.startswith(OWN):
                return line[len(OWN) :].rstrip("\n")
            if line.startswith("~") and "-interpreter-exec" in command:
                say(line.rstrip("\n"))

    def answer(self, command, in_kernel):
        """None for a command that is the host's."""
        if not in_kernel or re.search(r"--thread |^-thread-select", command):
            self.focused = False
            return None
        if command.startswith("-cuda-focus-switch"):
            self.focused = True
            if SCENE.get("misfocus"):
                return "^done"
        looks = re.match("-(stack|data|var|interpreter)-", command) and self.focused
        return self.ask(command) if looks or re.match("-cuda-|-gdb-set cuda", command) else None


class Rocm:
    """Two work-groups of one wave each, threads 8 and 9. Lanes from 48 on are inactive."""

    FAULT = 'reason="signal-received",signal-name="SIGSEGV",signal-meaning="Segmentation fault"'

    def stop(self, at, reason):
        self.line = LINES[at]
        place = f'frame={{{frame(self.line)},arch="amdgcn:gfx90a"}}'
        return f'*stopped,{reason},{place},thread-id="9",lane-id="36",stopped-threads="all"'

    def answer(self, command, in_kernel):
        if command == "-info-gdb-mi-command lane-info":
            return '^done,command={exists="true"}'
        if not in_kernel:
            return None
        if command == "-dispatch-info":
            return (
                '^done,dispatches=[{id="1.1",target-id="AMDGPU Dispatch 1:2:5 (PKID 0)",'
                'grid="[128,1,1]",workgroup="[64,1,1]"}]'
            )
        if re.fullmatch(r"-thread-info (9|)", command):
            waves = [
                f'{{id="{8 + n}",target-id="AMDGPU Wave 1:2:5:{n + 1} ({n},0,0)/0",'
                f'frame={{{frame(self.line)}}},state="stopped"}}'
                for n in ([1] if "9" in command else [0, 1])
            ]
            return f"^done,threads=[{','.join(waves)}]"
        found = re.search(r"--thread ([89])(?: --lane (\d+))?", command)
        return found and self.about_wave(command, int(found[1]) - 8, int(found[2] or 0))

    def about_wave(self, command, block, lane):
        lanes = ",".join(
            f'{{id="{n}",state="{"AI"[n >= 48]}",'
            f'target-id="AMDGPU Lane 1:2:5:{block + 1}/{n} ({block},0,0)[{n},0,0]"}}'
            for n in range(64)
        )
        return {
            "-lane-info": f"^done,lanes=[{lanes}]",
            "-stack-list-frames": f'^done,stack=[frame={{level="0",{frame(self.line)}}}]',
            "-stack-list-variables": '^done,variables=[{name="i"}]',
            "-data-evaluate-expression": f'^done,value="{64 * block + lane}"',
            "-var-create": '^done,name="v",numchild="0",type="int"',
        }[command.split()[0]]


class Replay:
    def __init__(self):
        self.host = start_gdb()
        self.gpu = Cuda() if SCENE["vendor"] == "cuda" else Rocm()
        self.at = None  # in LINES, while a kernel is stopped
        self.breakpoints = {}
        self.stops_at_entry = False
        self.hushed = False

    def to_host(self, line):
        self.host.stdin.write(f"{line}\n".encode())

    def run_kernel(self, start, stepping):
        for at in range(start, len(LINES)):
            line = LINES[at]
            hit = next((n for n, each in self.breakpoints.items() if each == line), None)
            if hit:
                place = f'number="{hit}",enabled="y",{frame(line)}'
                say(f"=breakpoint-modified,bkpt={{{place}}}")
                reason = f'reason="breakpoint-hit",disp="keep",bkptno="{hit}"'
            elif line == SCENE.get("fault"):
                reason = self.gpu.FAULT
            elif stepping:
                reason = 'reason="end-stepping-range"'
            elif at == 0 and self.stops_at_entry:
                reason = ""
            else:
                continue
            self.at = at
            say(self.gpu.stop(at, reason))
            return
        self.at, self.hushed = None, True
        self.to_host(f"{OWN}-exec-continue --thread 1")

    def add_breakpoint(self, command):
        number = 1000 + max(self.breakpoints, default=0) % 1000 + 1
        line = re.search(r'--source "scale.cu" --line (\d+)', command)
        by_name = re.search(r'--function "(_Z5)?scale', command)
        self.breakpoints[number] = int(line[1]) if line else LINES[0] if by_name else None
        return f'^done,bkpt={{number="{number}",enabled="y",addr="<PENDING>"}}'

    def from_sonde(self, line):
        token, command = re.match(r"(\d*)(.*)", line).groups()
        command = command.replace("  ", " ")
        if command.startswith("-target-attach"):
            self.to_host(f'{OWN}-interpreter-exec console "handle SIGUSR2 stop nopass"')
        if command.startswith("-exec-continue") and "warning" in SCENE:
            say(f'&"{SCENE["warning"]}\\n"', "*unheard-of,a={", "not MI at all")
        if "break_on_launch" in command:
            self.stops_at_entry = command.endswith("application")
        if command.startswith("-exec-") and self.at is not None and "instruction" not in command:
            say(f"{token}^running", '*running,thread-id="all"')
            self.run_kernel(self.at + 1, not command.startswith("-exec-continue"))
        elif command.startswith("-break-insert -f"):
            say(token + self.add_breakpoint(command))
        elif re.fullmatch(r"-break-delete 1\d\d\d", command):
            self.breakpoints[int(command[-4:])] = None
            say(f"{token}^done")
        elif "break_on_launch" not in command and (
            answer := self.gpu.answer(command, self.at is not None)
        ):
            say(token + answer)
        else:
            self.to_host(line)

    def from_host(self, line):
        if line.startswith("*stopped") and 'signal-name="SIGUSR2"' in line:
            self.run_kernel(0, stepping=False)
        elif line.startswith("*running") and self.hushed:
            self.hushed = False
        elif not line.startswith(OWN):
            say(line)

    def serve(self):
        takers = {0: self.from_sonde, self.host.stdout.fileno(): self.from_host}
        unread = dict.fromkeys(takers, b"")
        while True:
            for fd in select.select(list(takers), [], [])[0]:
                if not (data := os.read(fd, 1 << 16)):
                    return
                *lines, unread[fd] = (unread[fd] + data).split(b"\n")
                for line in lines:
                    takers[fd](line.decode())


Replay().serve()
