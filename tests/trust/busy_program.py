"""A threaded program that does the same round of work again and again, and tallies the results."""

import json
import select
import subprocess
from pathlib import Path

from harness import Program, library
from harness.debugger import PATIENCE

BUSY = Program(
    {
        "main.py": """
            import ctypes, hashlib, json, os, queue, signal, sys, threading, time

            churn = ctypes.CDLL("./libchurn.so", use_errno=True).churn
            churn.restype = ctypes.c_double

            def mix(total, i):
                total = (total * 31 + i) % 1000003  # @mix
                return total

            def interpret():
                total = 0
                for i in range(300):
                    total = mix(total, i)  # @loop
                return total

            def compute():
                return churn(20000), ctypes.get_errno()

            def hand_over():
                box, (reader, writer) = queue.Queue(), os.pipe()
                helper = threading.Thread(target=lambda: os.write(writer, box.get()))
                helper.start()
                time.sleep(0.001)
                box.put(hashlib.sha256(b"x" * 9999).hexdigest().encode())
                text = os.read(reader, 99).decode()
                helper.join()
                os.close(reader), os.close(writer)
                return text

            def repeat(work):
                while not ending:
                    results[work.__name__].add(work())
                    rounds[work.__name__] += 1
                    time.sleep(0.002)

            sys.excepthook = lambda *_: os._exit(1)  # or it would wait for its threads
            ending, signals = False, []
            works = interpret, compute, hand_over
            results = {work.__name__: {work()} for work in works}
            rounds = dict.fromkeys(results, 0)
            for number in signal.SIGINT, signal.SIGUSR1, signal.SIGCHLD:
                signal.signal(number, lambda number, _: signals.append(number))
            threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
            for thread in threads:
                thread.start()
            print("ready", flush=True)
            for line in sys.stdin:
                # Every thread must still be able to go round.
                before = dict(rounds)
                while any(rounds[name] < before[name] + 2 for name in rounds):
                    time.sleep(0.002)
                report = {name: sorted(each) for name, each in results.items()}
                report.update(signals=signals, tracer=repr(sys.gettrace()))
                print(json.dumps(report), flush=True)
            ending = True
            ctypes.CDLL("libresolv.so.2")  # gdb has a breakpoint in the loader
        """,
        "churn.c": """
            #include <errno.h>
            #include <stdlib.h>
            #include <string.h>
            long calls;
            void unreached(void) {
              abort();  // @unreached
            }
            static double fold(double sum, int i) {
              return sum * 0.999 + i;
            }
            double churn(int count) {
              double sum = 0;  // @churn
              char* block = malloc(4096);
              ++calls;
              errno = EDOM;
              for (int i = 0; i < count; ++i) sum = fold(sum, i);
              memset(block, 1, 4096);
              free(block);
              return sum;
            }
        """,
    },
    library("churn.c"),
)


class Busy:
    """BUSY, started with no Sonde."""

    def __init__(self, sonde):
        pipe = subprocess.PIPE
        self.process = sonde.spawn(
            BUSY, sonde.python, "main.py", stdin=pipe, stdout=pipe, bufsize=0
        )
        self.pid = self.process.pid
        assert self.line() == b"ready\n"
        self.undisturbed = self.report()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def line(self):
        ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
        assert ready, f"the program is silent: {self.statuses('State')}"
        return self.process.stdout.readline()

    def statuses(self, name):
        found = []
        for path in Path(f"/proc/{self.pid}/task").glob("*/status"):
            try:
                found.append(path.read_text().split(f"\n{name}:\t")[1].split("\n")[0])
            except OSError:
                continue
        return found

    def report(self):
        assert self.process.poll() is None, f"the program ended with {self.process.returncode}"
        self.process.stdin.write(b"\n")
        line = self.line()
        assert line, f"the program ended with {self.process.wait()}"
        return json.loads(line)

    def check_unharmed(self):
        assert self.report() == self.undisturbed

    def check_end(self):
        self.check_unharmed()
        self.process.stdin.close()
        self.process.stdin = None
        assert self.process.wait(PATIENCE) == 0
