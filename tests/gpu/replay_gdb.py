#!/usr/bin/python3
"""Stands in for a vendor's gdb on a machine with a GPU, as SONDE_GDB.

The host is traced by a real gdb. When the stand-in driver runs a kernel, this walks one thread
along a list of places and reports its stops. THOSE RECORDS ARE WRITTEN FROM DOCUMENTATION.
For CUDA, what is asked about the stopped kernel is answered by the real cuda-gdb, on a synthetic
core for that line. For ROCm, the answers are from documentation too.

$REPLAY is JSON: vendor, gdb, file, path (a stack of lines for each place), cores (one for each),
and optionally:
  fault     a line
  warning   a line of gdb's to print
  misfocus  say yes to a switch and do nothing
  hangs     the place that a kernel is at whenever the host halts
  log       a file for the commands
"""

import json
import os
import re
import select
import struct
import subprocess
import sys

SCENE = json.loads(os.environ["REPLAY"])
PATH, FILE = SCENE["path"], SCENE["file"]
USUAL_THREAD = 100  # block 1, thread 36
OWN = "999999999"  # the token of this script's own commands


def say(*lines):
    os.write(1, "".join(f"{line}\n" for line in lines).encode())


def start_gdb():
    words = [SCENE["gdb"], *sys.argv[1:]]
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def frame(line, depth=1):
    function = "twice" if depth > 1 else "scale"
    return f'addr="0x600010000000",func="{function}",fullname="{FILE}",line="{line}"'


def innermost(at):
    return frame(PATH[at][0], len(PATH[at]))


class Cuda:
    FAULT = (
        'reason="signal-received",signal-name="CUDA_EXCEPTION_14",'
        'signal-meaning="Warp Illegal Address"'
    )

    def __init__(self):
        self.gdb = None
        self.focused = False

    def arrive(self, at):
        if self.gdb:
            self.gdb.kill()
        self.gdb = start_gdb()
        self.output = os.fdopen(self.gdb.stdout.fileno(), closefd=False)
        self.ask(f"-target-select cudacore {SCENE['cores'][at]}")

    def focus(self, thread):
        block, index = divmod(thread, 64)
        self.ask(f"-cuda-focus-switch kernel 0 block ({block},0,0) thread ({index},0,0)")
        self.focused = True
        return (
            f'CudaFocus={{device="0",sm="{block}",warp="{index // 32}",lane="{index % 32}",'
            f'kernel="0",grid="1",blockIdx="({block},0,0)",threadIdx="({index},0,0)"}}'
        )

    def holds(self, condition, thread):
        self.focus(thread)
        return 'value="true"' in self.ask(f"-data-evaluate-expression {condition}")

    def stop(self, at, thread, reason):
        place = f'frame={{{innermost(at)},arch="m68k"}}'
        parts = ["*stopped", self.focus(thread), reason, place, 'thread-id="1"']
        return ",".join(filter(None, parts))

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
        looks = looks or "@global" in command
        return self.ask(command) if looks or re.match("-cuda-|-gdb-set cuda", command) else None


class Rocm:
    """Two work-groups of one wave each, threads 8 and 9. Lanes from 48 on are inactive."""

    FAULT = 'reason="signal-received",signal-name="SIGSEGV",signal-meaning="Segmentation fault"'

    catches_errors = False

    def arrive(self, at):
        self.at = at

    def holds(self, condition, thread):
        return condition == f'"i == {thread}"'

    def stop(self, at, thread, reason):
        place = f'frame={{{innermost(at)},arch="amdgcn:gfx90a"}}'
        wave, lane = divmod(thread, 64)
        return f'*stopped,{reason},{place},thread-id="{8 + wave}",lane-id="{lane}"'

    def answer(self, command, in_kernel):
        if command == "-info-gdb-mi-command lane-info":
            return '^done,command={exists="true"}'
        if command == "-catch-hiperr":
            self.catches_errors = True
            return '^done,bkpt={number="1999",type="catchpoint"}'
        if not in_kernel:
            return None
        if dump := re.search(r"dump binary value (\S+) (.*)@(\d+)", command):
            return self.dump(*dump.groups())
        if command == "-dispatch-info":
            return (
                '^done,dispatches=[{id="1.1",target-id="AMDGPU Dispatch 1:2:5 (PKID 0)",'
                'grid="[128,1,1]",workgroup="[64,1,1]"}]'
            )
        if re.fullmatch(r"-thread-info (8|9|)", command):
            waves = [
                f'{{id="{8 + n}",target-id="AMDGPU Wave 1:2:5:{n + 1} ({n},0,0)/0",'
                f'frame={{{innermost(self.at)}}},state="stopped"}}'
                for n in ([int(command[-1]) - 8] if command[-1] in "89" else [0, 1])
            ]
            return f"^done,threads=[{','.join(waves)}]"
        found = re.search(r"--thread ([89])(?: --lane (\d+))?", command)
        return found and self.about_wave(command, int(found[1]) - 8, int(found[2] or 0))

    @staticmethod
    def dump(path, first, count):
        """data[k] is k / 2, whether it is read by address or through the pointer."""
        data = struct.pack("<100f", *(k / 2 for k in range(100)))
        if address := re.search(r"0x(\w+)", first):
            start, size = int(address[1], 16) - 0x6000_2000_0000, int(count)
        else:
            start, size = 4 * int(re.search(r"\[(\d+)\]$", first)[1]), 4 * int(count)
        with open(path, "wb") as file:
            file.write(data[start : start + size])
        return "^done"

    def about_wave(self, command, block, lane):
        if "ptype (data)[0]" in command:
            say('~"type = float\\n"')
        stack = PATH[self.at]
        frames = ",".join(
            f'frame={{level="{n}",{frame(line, len(stack) - n)}}}' for n, line in enumerate(stack)
        )
        lanes = ",".join(
            f'{{id="{n}",state="{"AI"[n >= 48]}",'
            f'target-id="AMDGPU Lane 1:2:5:{block + 1}/{n} ({block},0,0)[{n},0,0]"}}'
            for n in range(64)
        )
        return {
            "-lane-info": f"^done,lanes=[{lanes}]",
            "-stack-list-frames": f"^done,stack=[{frames}]",
            "-interpreter-exec": "^done",
            "-data-list-register-names": '^done,register-names=["v0","pc"]',
            "-data-list-register-values": '^done,register-values=[{number="1",value="0x10"}]',
            "-data-disassemble": '^done,asm_insns=[{address="0x600010000000",func-name="scale",'
            'inst="s_load_dword s0, s[4:5], 0x4"}]',
            "-stack-list-variables": '^done,variables=[{name="i"}]',
            "-data-evaluate-expression": f'^done,value="{64 * block + lane}"',
            "-var-create": '^done,name="v",numchild="0",type="int"',
        }[command.split()[0]]


class Replay:
    def __init__(self):
        self.host = start_gdb()
        self.gpu = Cuda() if SCENE["vendor"] == "cuda" else Rocm()
        self.at = None  # in PATH, while a kernel is stopped
        self.thread = USUAL_THREAD
        self.breakpoints = {}  # a line and a condition, by number
        self.stops_at_entry = False
        self.hushed = False

    def to_host(self, line):
        self.host.stdin.write(f"{line}\n".encode())

    def hit_at(self, at):
        """The breakpoint's number. It moves the focus to a thread whose condition holds."""
        if at > 0 and len(PATH[at - 1]) > len(PATH[at]):
            return None
        for number, (line, condition) in self.breakpoints.items():
            if line != PATH[at][0]:
                continue
            if not condition:
                return number
            self.gpu.arrive(at)
            for thread in range(128):
                if self.gpu.holds(condition, thread):
                    self.thread = thread
                    return number
        return None

    def step_ends(self, command, at):
        """The reason, if the step that began at self.at ends here."""
        verb, began, now = command.split()[0], PATH[self.at or 0], PATH[at]
        if verb == "-exec-finish":
            return "function-finished" if len(now) < len(began) else None
        if verb == "-exec-until":
            return "location-reached" if command.endswith(f" {now[0]}") else None
        moved = now[0] != began[0] and (verb == "-exec-step" or len(now) <= len(began))
        ends = verb != "-exec-continue" and (moved or "instruction" in verb)
        return "end-stepping-range" if ends else None

    def run_kernel(self, start, command="-exec-continue"):
        for at in range(start, len(PATH)):
            if hit := self.hit_at(at):
                say(f'=breakpoint-modified,bkpt={{number="{hit}",enabled="y",{innermost(at)}}}')
                reason = f'reason="breakpoint-hit",disp="keep",bkptno="{hit}"'
            elif PATH[at][0] == SCENE.get("fault"):
                reason = self.gpu.FAULT
            elif ending := self.step_ends(command, at):
                reason = f'reason="{ending}"'
            elif at == 0 and self.stops_at_entry:
                reason = ""
            else:
                continue
            self.at = at
            self.gpu.arrive(at)
            say(self.gpu.stop(at, self.thread, reason))
            return
        self.at, self.hushed = None, True
        self.to_host(f"{OWN}-exec-continue --thread 1")

    def add_breakpoint(self, command):
        number = 1000 + max(self.breakpoints, default=0) % 1000 + 1
        line = re.search(r'--source "[^"]*scale.cu" --line (\d+)', command)
        by_name = re.search(r'--function "(_Z5)?scale', command)
        condition = re.search(r' -c ("[^"]*")', command)
        place = int(line[1]) if line else PATH[0][0] if by_name else None
        self.breakpoints[number] = place, condition and condition[1]
        return f'^done,bkpt={{number="{number}",enabled="y",addr="<PENDING>"}}'

    def is_for_kernel(self, command):
        """Whether it runs the kernel, and not a host thread by itself."""
        is_hosts = "instruction" in command and re.search(r"--thread [1-7]\b", command)
        return command.startswith("-exec-") and self.at is not None and not is_hosts

    def from_sonde(self, line):
        token, command = re.match(r"(\d*)(.*)", line).groups()
        command = command.replace("  ", " ")
        if "log" in SCENE:
            with open(SCENE["log"], "a") as log:
                print(command, file=log)
        if command.startswith("-target-attach"):
            self.to_host(f'{OWN}-interpreter-exec console "handle SIGUSR2 stop nopass"')
        if command.startswith("-exec-continue") and "warning" in SCENE:
            say(f'&"{SCENE["warning"]}\\n"', "*unheard-of,a={", "not MI at all")
        if "break_on_launch" in command:
            self.stops_at_entry = command.endswith("application")
        if "core-file" in command and SCENE["vendor"] == "rocm" and "hangs" in SCENE:
            self.hang()
            say('~"Thread 9 (AMDGPU Wave 1:2:5:2 (1,0,0)/0) stopped because of SIGSEGV.\\n"')
            say(f"{token}^done")
        elif self.is_for_kernel(command) and "hangs" in SCENE:
            self.at = None
            self.to_host(line)
        elif self.is_for_kernel(command):
            say(f"{token}^running", '*running,thread-id="all"')
            self.run_kernel(self.at + 1, command)
        elif command.startswith("-break-insert -f"):
            say(token + self.add_breakpoint(command))
        elif re.fullmatch(r"-break-delete 1\d\d\d", command):
            self.breakpoints[int(command[-4:])] = None, None
            say(f"{token}^done")
        elif "break_on_launch" not in command and (
            answer := self.gpu.answer(command, self.at is not None)
        ):
            say(token + answer)
        else:
            self.to_host(line)

    def hang(self):
        self.at = SCENE["hangs"]
        self.gpu.arrive(self.at)

    def from_host(self, line):
        is_stop = line.startswith("*stopped")
        if is_stop and 'signal-name="SIGUSR2"' in line and getattr(self.gpu, "catches_errors", 0):
            details = 'hiperr-code="1",hiperr-name="hipErrorInvalidValue",hiperr-str="invalid"'
            say(f'*stopped,reason="breakpoint-hit",bkptno="1999",{details},thread-id="1"')
        elif is_stop and 'signal-name="SIGUSR2"' in line:
            self.run_kernel(0)
        elif is_stop and "hangs" in SCENE and "exited" not in line:
            self.hang()
            if SCENE["vendor"] == "cuda" and "reason=" not in line:  # an attach
                line = line.replace("*stopped", f"*stopped,{self.gpu.focus(0)}")
            say(line)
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
