"""Programs whose results show any disturbance, and ways to watch the processes of a job."""

import os
import subprocess
from pathlib import Path

from harness import Program, executable, library
from troubled import eventually

# It notes each signal as it comes, and ends with a checkpoint at the one that it is given.
JOB = Program(
    {
        "main.py": """
            import ctypes, os, signal, sys, time
            native = ctypes.CDLL("./libwork.so")
            def note(number, _):
                os.write(1, f"got {signal.Signals(number).name}\\n".encode())
                if signal.Signals(number).name in sys.argv:
                    time.sleep(0.3)
                    os.write(1, b"checkpoint\\n")
                    sys.exit(3)
            for name in "TERM INT HUP QUIT USR1 USR2 ALRM RTMIN".split():
                if "plain" not in sys.argv:
                    signal.signal(getattr(signal, "SIG" + name), note)
            print("ready", os.getpid(), flush=True)  # @ready
            for line in sys.stdin:
                print("sum", native.work(int(line)), flush=True)  # @sum
            sys.exit(5)
        """,
        "work.c": """
            int work(int n) {
              return 2 * n;  // @work
            }
            void unreached(void) {}  // @unreached
        """,
    },
    library("work.c"),
)

# Each thread blocks in a call that a stop would cut short. A line of input lets them finish.
CALLS = Program(
    {
        "main.py": """
            import ctypes, os, socket, sys, threading, time, zlib
            native = ctypes.CDLL("./libcalls.so")
            data = bytes(range(251)) * 4000
            results, finishers = {}, []

            def drain(name, fd):
                got = b""
                while len(got) < len(data) and (part := os.read(fd, 1 << 16)):
                    got += part
                results[name + " read"] = zlib.crc32(got)

            def sender(name, send, make=socket.socketpair):
                near, far = make()
                finishers.append(lambda: drain(name, far.fileno()))
                return lambda: (send(near), near.close())[0]

            def receiver(receive):
                near, far = socket.socketpair()
                far.sendall(data[:1000])
                finishers.append(lambda: far.sendall(data[1000:9000]))
                return lambda: zlib.crc32(receive(near))

            def pipe():
                reader, writer = os.pipe()
                return open(writer, "wb", 0), open(reader, "rb", 0)

            def waiter(function):
                near, far = socket.socketpair()
                finishers.append(lambda: far.send(b"x"))
                return lambda: function(near.fileno(), 600_000)

            parts = [data[:10], data[10:500_000], data[500_000:]]
            calls = {
                "write": sender("write", lambda f: os.write(f.fileno(), data), pipe),
                "writev": sender("writev", lambda f: os.writev(f.fileno(), parts), pipe),
                "send": sender("send", lambda s: s.send(data)),
                "sendmsg": sender("sendmsg", lambda s: s.sendmsg(parts)),
                "recv": receiver(lambda s: s.recv(9000, socket.MSG_WAITALL)),
                "recvmsg": receiver(lambda s: s.recvmsg(9000, 0, socket.MSG_WAITALL)[0]),
                "epoll_wait": waiter(native.wait_by_epoll),
                "timed recv": waiter(native.receive_in_time),
                "sigtimedwait": native.wait_for_signal,
            }
            finishers.append(native.end_wait_for_signal)
            def call(name):
                results[name] = calls[name]()  # @call
            threads = [threading.Thread(target=call, args=[name]) for name in calls]
            for thread in threads:
                thread.start()
            def is_blocked(thread):
                number = open(f"/proc/self/task/{thread.native_id}/syscall").read().split()[0]
                return number not in ("running", "-1", "202")
            while not all(map(is_blocked, threads)):
                time.sleep(0.01)
            print("ready", os.getpid(), flush=True)  # @ready
            native.work()
            sys.stdin.readline()
            for finish in finishers:  # @finish
                finish()
            for thread in threads:
                thread.join()
            print(sorted(results.items()))
        """,
        "limits.py": """
            import ctypes, socket, threading
            native = ctypes.CDLL("./libcalls.so")
            near, far = socket.socketpair()
            results = {}
            def wait(function):
                results[function.__name__] = function(near.fileno(), 300)
            for function in native.wait_by_epoll, native.receive_in_time:
                threading.Thread(target=wait, args=[function]).start()
            while len(results) < 2:
                native.work()
            print(sorted(results.items()))
        """,
        "calls.c": """
            #include <errno.h>
            #include <pthread.h>
            #include <signal.h>
            #include <sys/epoll.h>
            #include <sys/socket.h>
            static int outcome(long result) { return result < 0 ? -errno : result; }
            int wait_by_epoll(int fd, int milliseconds) {
              struct epoll_event event = {EPOLLIN};
              int poller = epoll_create(1);
              epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
              return outcome(epoll_wait(poller, &event, 1, milliseconds));  // @epoll
            }
            int receive_in_time(int fd, int milliseconds) {
              struct timeval limit = {milliseconds / 1000, milliseconds % 1000 * 1000};
              char byte;
              setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
              return outcome(recv(fd, &byte, 1, 0));
            }
            static pthread_t waiting;
            int wait_for_signal(void) {
              sigset_t set;
              sigemptyset(&set), sigaddset(&set, SIGUSR2);
              pthread_sigmask(SIG_BLOCK, &set, 0);
              waiting = pthread_self();
              return outcome(sigtimedwait(&set, 0, &(struct timespec){600}));
            }
            void end_wait_for_signal(void) { pthread_kill(waiting, SIGUSR2); }
            int rounds;
            void work(void) {
              ++rounds;  // @work
              ++rounds;
            }
        """,
    },
    library("calls.c"),
)

# Its children keep what they are given until their input ends. One of them can take no agent.
CHILDREN = Program(
    {
        "main.py": """
            import gzip, os, subprocess, sys
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            copy = "import sys; sys.stdout.write(sys.stdin.read())"
            commands = ["gzip"], ["./static"], ["sh", "-c", "cat; :"], [sys.executable, "-c", copy]
            children = [subprocess.Popen(command, **pipes) for command in commands]
            for child in children:
                child.stdin.write(b"result\\n" * 1000), child.stdin.flush()
            line = "again"
            while line == "again":
                os.write(1, b"ready? ")
                line = os.read(0, 99).decode().strip()
            print("typed", line, "on", open("/dev/tty").isatty())
            kept = [child.communicate()[0] for child in children]
            kept[0] = gzip.decompress(kept[0])
            print("kept", [len(each) for each in kept], [child.returncode for child in children])
        """,
        "static.c": """
            #include <stdio.h>
            int main(void) {
              for (int byte; (byte = getchar()) != EOF;) putchar(byte);
            }
        """,
    },
    executable("static.c", flags="-static -s"),
)

SERVERS = Program(
    {
        "main.py": """
            import os
            os.system("sleep 1000 &")
            os.system("env -i SONDE_TEST=$SONDE_TEST setsid sleep 1000 &")
            os.system("true &")
            pass  # @started
        """
    }
)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def named(sonde, name):
    """The test's processes that `pkill -x` would find by that name."""
    found = []
    for pid in sonde.processes():
        try:
            if Path(f"/proc/{pid}/comm").read_text() == name + "\n":
                found.append(pid)
        except OSError:
            continue
    return found


class Job:
    """A command on pipes, in a session of its own, from the moment that it says `ready PID`."""

    def __init__(self, sonde, program, *words, **options):
        pipe = subprocess.PIPE
        self.process = sonde.spawn(program, *words, stdin=pipe, stdout=pipe, text=True, **options)
        self.pid = int(self.until("ready").split()[-1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
        self.process.__exit__(None, None, None)

    def until(self, start):
        return next(line for line in self.process.stdout if line.startswith(start))

    def tell(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def await_state(self, states):
        eventually(lambda: state_of(self.pid) in states)

    def finish(self):
        """Ends the input. Returns the rest of the output, and the status."""
        self.process.stdin.close()
        return self.process.stdout.read(), self.process.wait()
