#!/usr/bin/python3
"""Stands in for rocgdb on a machine with a GPU, as SONDE_GDB. IT HAS NEVER MET THE REAL ONE.

The host is traced by a real gdb. When programs/driver.c runs a kernel, this walks waves along a
list of places. What it says of them follows ROCgdb's source (amd-dbgapi-target.c, solib-rocm.c) and
the output that its tests expect (gdb.rocm/mi-lanes.exp and others):

- Each wave is a thread with registers of its own kind. All run when one steps, and each reports
  its own hit of a breakpoint, with the lanes whose condition holds.
- A code object is a shared library. Until its symbols are read, nothing binds in it or has a name.
- A fault is a signal, which stops the wave only if `handle` says so.
- `catch hiperr` needs the runtime's symbols, and no watchpoint can be for reads.
- `threadIdx` is unknown, as before ROCm 7.11. A condition that names it disables the site.

$REPLAY is JSON: gdb, file, path (a stack of lines for each place), and optionally:
  blocks    how many work-groups of one wave there are, instead of two
  fault     a line
  warning   a line of gdb's to print at the attach
  hangs     the place that a kernel is at whenever the host halts
  unplaced  the waves began before the attach, so their dispatch and position are unknown
  log       a file for the commands
"""

import json
import os
import re
import select
import signal
import struct
import subprocess
import sys

SCENE = json.loads(os.environ["REPLAY"])
PATH, FILE, BLOCKS = SCENE["path"], SCENE["file"], SCENE.get("blocks", 2)
OWN = "999999999"  # the token of this script's own commands
FIRST_WAVE, FIRST_BREAKPOINT, BAD_WATCHPOINT, ERROR_CATCHPOINT = 100, 1001, 1998, 1999
LANES, ACTIVE_LANES = 64, 48
CODE, DATA = 0x6000_1000_0000, 0x6000_2000_0000
CODE_OBJECT = "file:///libscale.so#offset=4096&size=8192"


class Refusal(Exception):
    pass


def say(*lines):
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    sys.stdout.flush()


def evaluate(expression, i):
    """Knows `i`, integers and C's operators."""
    if unknown := re.search(r"\b(?!i\b)[A-Za-z_]\w*", expression):
        raise Refusal(f'No symbol \\"{unknown[0]}\\" in current context.')
    expression = re.sub(r"(.*) \? 1 : 0", r"bool(\1)", expression.strip().replace("u", ""))
    return int(eval(expression.replace("&&", " and ").replace("||", " or "), {"i": i}))


class Wave:
    def __init__(self, block, at):
        self.block, self.at, self.id = block, at, FIRST_WAVE + block

    @property
    def stack(self):
        return PATH[self.at]

    def target_id(self, lane=None):
        known = "unplaced" not in SCENE
        ids = f"1:2:{5 if known else '?'}:{self.block + 1}"
        group = f"({self.block},0,0)" if known else "(?,?,?)"
        if lane is None:
            return f"AMDGPU Wave {ids} {group}/{0 if known else '?'}"
        return f"AMDGPU Lane {ids}/{lane} {group}" + (f"[{lane},0,0]" if known else "[?,?,?]")


class Gpu:
    def __init__(self):
        self.waves = {}
        self.is_loaded = self.has_symbols = False
        self.reads_symbols = self.stops_at_faults = True
        self.breakpoints = {}  # a line and a condition, by number

    def frame(self, stack):
        address = f'addr="{CODE + 16 * stack[0]:#018x}"'
        if not self.has_symbols:
            return f'{address},func="??"'
        function = "twice" if len(stack) > 1 else "scale"
        return f'{address},func="{function}",fullname="{FILE}",line="{stack[0]}"'

    def describe_breakpoint(self, number):
        line, condition = self.breakpoints[number]
        if not (line and self.has_symbols):
            return f'bkpt={{number="{number}",enabled="y",addr="<PENDING>"}}'
        if not self.is_valid(condition):
            site = f'{{number="{number}.1",enabled="N",{self.frame([line])}}}'
            return f'bkpt={{number="{number}",enabled="y",addr="<MULTIPLE>",locations=[{site}]}}'
        return f'bkpt={{number="{number}",enabled="y",{self.frame([line])}}}'

    @staticmethod
    def is_valid(condition):
        try:
            evaluate(condition or "1", 0)
        except Refusal:
            return False
        return True

    def read_symbols(self):
        if self.is_loaded and not self.has_symbols:
            self.has_symbols = True
            say(*(f"=breakpoint-modified,{self.describe_breakpoint(n)}" for n in self.breakpoints))

    def dispatch(self, at):
        if not self.is_loaded:
            self.is_loaded = True
            names = ",".join(f'{key}="{CODE_OBJECT}"' for key in ("id", "target-name", "host-name"))
            ranges = f'ranges=[{{from="{CODE:#x}",to="{CODE + 0x1000:#x}"}}]'
            say(f'=library-loaded,{names},symbols-loaded="0",thread-group="i1",{ranges}')
            if self.reads_symbols:
                self.read_symbols()
        self.waves = {FIRST_WAVE + block: Wave(block, at) for block in range(BLOCKS)}
        say(*(f'=thread-created,id="{each}",group-id="i1"' for each in self.waves))

    def stop(self, wave, reason, lane=0):
        place = f'frame={{{self.frame(wave.stack)},arch="amdgcn:gfx90a"}}'
        return f'*stopped,{reason},{place},thread-id="{wave.id}",lane-id="{lane}"'

    def advance(self, wave):
        """Moves the wave to its next place. Returns the stop, if it makes one there."""
        wave.at += 1
        if wave.at == len(PATH):
            del self.waves[wave.id]
            return say(f'=thread-exited,id="{wave.id}",group-id="i1"')
        if wave.at > 0 and len(PATH[wave.at - 1]) > len(wave.stack):
            return None  # a call returns into the middle of its line
        for number, (line, condition) in self.breakpoints.items():
            if line != wave.stack[0] or not self.has_symbols or not self.is_valid(condition):
                continue
            first = LANES * wave.block
            lanes = [n for n in range(ACTIVE_LANES) if evaluate(condition or "1", first + n)]
            if lanes:
                hit = f'bkptno="{number}",hit-lanes="{as_ranges(lanes)}"'
                return self.stop(wave, f'reason="breakpoint-hit",disp="keep",{hit}', lanes[0])
        if wave.stack[0] == SCENE.get("fault") and wave.block == BLOCKS - 1:
            if not self.stops_at_faults:
                raise RuntimeAbort
            meaning = 'signal-name="SIGSEGV",signal-meaning="Segmentation fault"'
            return self.stop(wave, f'reason="signal-received",{meaning}')
        return None

    def run(self):
        """Until a stop, which it returns, or the kernel's end."""
        while self.waves:
            if stop := self.advance(min(self.waves.values(), key=lambda each: each.at)):
                return stop
        return None

    def step(self, wave, lane, command):
        """Another wave's stop cancels it. The others go at half its speed."""
        verb, began = command.split()[0], wave.stack
        for turn in range(len(PATH)):
            for other in [each for each in self.waves.values() if each is not wave and turn % 2]:
                if stop := self.advance(other):
                    return stop
            if stop := self.advance(wave):
                return stop
            if wave.id not in self.waves:
                break
            now = wave.stack
            if verb == "-exec-finish":
                reason = len(now) < len(began) and "function-finished"
            elif verb == "-exec-until":
                reason = command.endswith(f" {now[0]}") and "location-reached"
            else:
                moved = now[0] != began[0] and (verb == "-exec-step" or len(now) <= len(began))
                reason = (moved or "instruction" in verb) and "end-stepping-range"
            if reason:
                return self.stop(wave, f'reason="{reason}"', lane)
        return '~"Command aborted, thread exited.\\n"\n*stopped'

    def describe_thread(self, wave):
        frame = f"frame={{{self.frame(wave.stack)}}}"
        return f'{{id="{wave.id}",target-id="{wave.target_id()}",{frame},state="stopped"}}'

    def about_wave(self, command, wave, lane):
        verb = command.split()[0]
        if verb == "-lane-info":
            wanted = re.search(r"--thread \d+ (\d+)$", command)
            lanes = ",".join(
                f'{{id="{n}",state="{"AI"[n >= ACTIVE_LANES]}",target-id="{wave.target_id(n)}"}}'
                for n in ([int(wanted[1])] if wanted else range(LANES))
            )
            return f"lanes=[{lanes}]"
        if verb == "-stack-list-frames":
            stacks = [wave.stack[n:] for n in range(len(wave.stack))]
            frames = (f'frame={{level="{n}",{self.frame(s)}}}' for n, s in enumerate(stacks))
            return f"stack=[{','.join(frames)}]"
        if verb == "-data-evaluate-expression":
            if "$exec" in command:
                return f'value="{8 if "sizeof" in command else 2**ACTIVE_LANES - 1}"'
            return f'value="{evaluate(command.split(chr(34))[1], LANES * wave.block + lane)}"'
        if verb == "-data-list-register-values" and not command.endswith(" x"):
            raise Refusal("bad register number")
        if "ptype (data)[0]" in command:
            say('~"type = float\\n"')
        return {
            "-interpreter-exec": "",
            "-data-list-register-names": 'register-names=["v0","pc"]',
            "-data-list-register-values": 'register-values=[{number="1",value="0x10"}]',
            "-data-disassemble": f'asm_insns=[{{address="{CODE + 16 * wave.stack[0]:#x}",'
            'func-name="scale",inst="s_load_dword s0, s[4:5], 0x4"}]',
            "-stack-list-variables": 'variables=[{name="i"}]',
            "-var-create": 'name="v",numchild="0",type="int"',
        }[verb]

    def add_breakpoint(self, command):
        number = max(self.breakpoints, default=FIRST_BREAKPOINT - 1) + 1
        line = re.search(r'--source "[^"]*scale.cu" --line (\d+)', command)
        by_name = re.search(r'--function "(_Z5)?scale', command)
        condition = re.search(r' -c "([^"]*)"', command)
        place = int(line[1]) if line else PATH[0][0] if by_name else None
        self.breakpoints[number] = place, condition and condition[1]
        return self.describe_breakpoint(number)

    def answer(self, command):
        """The fields of the result. None for a command that is the host's."""
        if command == "-info-gdb-mi-command lane-info":
            return 'command={exists="true"}'
        if command.startswith("-break-insert -f"):
            return self.add_breakpoint(command)
        if re.fullmatch(r"-break-delete 1\d\d\d", command):
            self.breakpoints[int(command[-4:])] = None, None
            return ""
        if found := re.fullmatch("-gdb-set auto-solib-add (on|off)", command):
            self.reads_symbols = found[1] == "on"
        if "handle all nostop" in command or re.search("handle .*SIGSEGV", command):
            self.stops_at_faults = "nostop" not in command and "noprint" not in command
        if (found := re.search(r'"sharedlibrary (.*)"', command)) and re.search(
            found[1], CODE_OBJECT
        ):
            self.read_symbols()
            return ""
        if found := re.search(r'"thread find (AMDGPU.*)"', command):
            for wave in self.waves.values():
                if re.search(found[1], wave.target_id()):
                    say(f"~\"Thread {wave.id} has target id '{wave.target_id()}'\\n\"")
            return ""
        if command.startswith("-gdb-set amdgpu "):
            return ""
        if command == "-dispatch-info":
            sizes = f'grid="[{LANES * BLOCKS},1,1]",workgroup="[{LANES},1,1]"'
            one = f'{{id="1.1",target-id="AMDGPU Dispatch 1:2:5 (PKID 0)",{sizes}}}'
            return f"dispatches=[{one if self.waves and 'unplaced' not in SCENE else ''}]"
        if self.waves and (found := re.search(r"dump binary value (\S+) (.*)@(\d+)", command)):
            return dump(*found.groups())
        found = re.search(r"(?:--thread|^-thread-info) (\d{3,})(?: --lane (\d+))?", command)
        if not found:
            return None
        wave = self.waves.get(int(found[1]))
        if command.startswith("-thread-info"):
            return f"threads=[{self.describe_thread(wave) if wave else ''}]"
        if not wave:
            raise Refusal(f"Invalid thread id: {found[1]}")
        return self.about_wave(command, wave, int(found[2] or 0))

    def add_waves_to(self, command, result):
        """The lists of threads have the waves after the host's."""
        if command == "-thread-info" and self.waves:
            more = ",".join(map(self.describe_thread, self.waves.values()))
            head, _, tail = result.rpartition("]")
            return f"{head}{'' if head.endswith('[') else ','}{more}]{tail}"
        if command == "-thread-list-ids":
            return result.replace("}", "".join(f',thread-id="{n}"' for n in self.waves) + "}", 1)
        return result


class RuntimeAbort(Exception):
    """What ROCm's runtime does when a wave's fault is passed on to it."""


def as_ranges(numbers):
    starts = [n for n in numbers if n - 1 not in numbers]
    ends = [n for n in numbers if n + 1 not in numbers]
    return " ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True))


def dump(path, first, count):
    """data[k] is k / 2, whether it is read by address or through the pointer."""
    data = struct.pack("<100f", *(k / 2 for k in range(100)))
    if address := re.search(r"0x(\w+)", first):
        start, size = int(address[1], 16) - DATA, int(count)
    else:
        start, size = 4 * int(re.search(r"\[(\d+)\]$", first)[1]), 4 * int(count)
    with open(path, "wb") as file:
        file.write(data[start : start + size])
    return ""


class Replay:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.host = subprocess.Popen([SCENE["gdb"], *sys.argv[1:]], bufsize=0, **pipes)
        self.gpu = Gpu()
        self.unread = {0: b"", self.host.stdout.fileno(): b""}
        self.process = None
        self.catches_errors = self.hushed = self.has_bad_watchpoint = False

    def read_line(self, descriptor):
        while b"\n" not in self.unread[descriptor]:
            self.unread[descriptor] += os.read(descriptor, 1 << 16) or sys.exit()
        line, self.unread[descriptor] = self.unread[descriptor].split(b"\n", 1)
        return line.decode()

    def ask_host(self, command):
        self.host.stdin.write(f"{OWN}{command}\n".encode())
        while not (line := self.read_line(self.host.stdout.fileno())).startswith(OWN):
            self.from_host(line)
        return line[len(OWN) :]

    def run_gpu(self, move):
        """The host is halted meanwhile, and goes on once the kernel has ended."""
        try:
            if stop := move():
                return say(stop)
        except RuntimeAbort:
            self.gpu.waves.clear()
            os.kill(self.process, signal.SIGKILL)
        self.hushed = True
        return self.ask_host("-exec-continue --thread 1")

    def resume(self, token, command):
        if self.has_bad_watchpoint:
            return say(f'{token}^error,msg="Could not insert hardware breakpoints"')
        found = re.search(r"--thread (\d+)(?: --lane (\d+))?", command)
        wave = found and self.gpu.waves.get(int(found[1]))
        if "hangs" in SCENE or not self.gpu.waves or (found and not wave):
            return say(token + self.ask_host(command))
        say(f"{token}^running", '*running,thread-id="all"')
        if wave:
            return self.run_gpu(lambda: self.gpu.step(wave, int(found[2] or 0), command))
        return self.run_gpu(self.gpu.run)

    def from_sonde(self, line):
        token, command = re.match(r"(\d*)(.*)", line).groups()
        command = command.replace("  ", " ").strip()
        if "log" in SCENE:
            with open(SCENE["log"], "a") as log:
                print(command, file=log)
        if command.startswith("-target-attach"):
            self.process = int(command.split()[1])
            self.ask_host('-interpreter-exec console "handle SIGUSR2 stop nopass"')
        if command.startswith("-target-attach") and "warning" in SCENE:
            say(f'&"{SCENE["warning"]}\\n"', "*unheard-of,a={", "not MI at all")
        if command.startswith("-exec-"):
            return self.resume(token, command)
        if '"awatch ' in command:
            # gdb keeps a watchpoint that it could not insert, and tries again at each resume.
            self.has_bad_watchpoint = True
            say(f'=breakpoint-created,bkpt={{number="{BAD_WATCHPOINT}",type="acc watchpoint"}}')
            return say(f'{token}^error,msg="Could not insert hardware breakpoints"')
        if command == f"-break-delete {BAD_WATCHPOINT}":
            self.has_bad_watchpoint = False
        if command == "-catch-hiperr":
            self.catches_errors = True
            return say(f'{token}^done,bkpt={{number="{ERROR_CATCHPOINT}",type="catchpoint"}}')
        if "core-file" in command and "hangs" in SCENE:
            self.gpu.dispatch(SCENE["hangs"])
            wave = self.gpu.waves[FIRST_WAVE + 1]
            say(f'~"Thread {wave.id} ({wave.target_id()}) stopped because of SIGSEGV.\\n"')
            return say(f"{token}^done")
        try:
            fields = self.gpu.answer(command)
        except Refusal as refusal:
            return say(f'{token}^error,msg="{refusal}"')
        if fields is None:
            return say(token + self.gpu.add_waves_to(command, self.ask_host(command)))
        return say(f"{token}^done,{fields}".rstrip(","))

    def from_host(self, line):
        is_stop = line.startswith("*stopped")
        if (
            is_stop
            and 'signal-name="SIGUSR2"' in line
            and self.catches_errors
            and self.gpu.reads_symbols
        ):
            details = 'hiperr-code="1",hiperr-name="hipErrorInvalidValue",hiperr-str="invalid"'
            hit = f'reason="breakpoint-hit",bkptno="{ERROR_CATCHPOINT}"'
            say(f'*stopped,{hit},{details},thread-id="1"')
        elif is_stop and 'signal-name="SIGUSR2"' in line:
            self.gpu.dispatch(-1)
            self.run_gpu(self.gpu.run)
        elif line.startswith("*running") and self.hushed:
            self.hushed = False
        else:
            if is_stop and "hangs" in SCENE and "exited" not in line and not self.gpu.waves:
                self.gpu.dispatch(SCENE["hangs"])
            say(line)

    def serve(self):
        takers = {0: self.from_sonde, self.host.stdout.fileno(): self.from_host}
        while True:
            whole = [each for each, data in self.unread.items() if b"\n" in data]
            descriptor = max(whole or select.select(list(takers), [], [])[0])
            takers[descriptor](self.read_line(descriptor))


Replay().serve()
