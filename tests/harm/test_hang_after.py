"""`--hang-after` ends what is stuck, and nothing else."""

import socket
import threading
import time

import pytest
from harness import Program, library

PROGRAM = Program(
    {
        "main.py": """
            import asyncio, ctypes, http.client, os, socket, sys, threading, time
            native = ctypes.CDLL("./libstuck.so")

            def download(port, **options):
                link = http.client.HTTPConnection("127.0.0.1", int(port), **options)
                link.request("GET", "/")
                assert len(link.getresponse().read()) == 2500

            def polled_download(port):
                download(port, timeout=300)

            def one_receive(port):
                link = socket.create_connection(("127.0.0.1", int(port)))
                link.send(b"x")
                assert len(link.recv(2500, socket.MSG_WAITALL)) == 2500

            def sleeps():
                time.sleep(1.3)
                time.sleep(1.3)

            def timed_waits():
                asyncio.run(asyncio.sleep(1.3))
                os.system("sleep 1.3")

            def one_lock():
                lock = threading.Lock()
                def use():
                    with lock:
                        for step in range(20):
                            time.sleep(0.06)
                threads = [threading.Thread(target=use) for _ in range(2)]
                [thread.start() for thread in threads]
                use()

            def beat():
                for count in range(10**9):
                    print(count, file=sys.stderr), time.sleep(0.05)

            def mutexes():
                threading.Thread(target=beat, daemon=True).start()
                threading.Thread(target=native.cross, args=[1]).start()
                native.cross(0)

            def locks():
                threading.Thread(target=beat, daemon=True).start()
                a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
                def take(first, second):
                    with first:
                        both.wait()
                        with second:  # @second
                            pass
                threading.Thread(target=take, args=[a, b]).start()
                take(b, a)

            def endless_poll():
                while not os.path.exists("/never"):
                    time.sleep(0.05)

            def spin():
                while True:
                    pass

            def native_spin():
                native.spin()

            globals()[sys.argv[1]](*sys.argv[2:])
        """,
        "stuck.c": """
            #include <pthread.h>
            #include <unistd.h>
            pthread_mutex_t mutexes[2];
            volatile int locked, go;
            void cross(int own) {
              pthread_mutex_lock(&mutexes[own]);
              for (__sync_fetch_and_add(&locked, 1); locked < 2;) usleep(1000);
              pthread_mutex_lock(&mutexes[!own]);  // @cross
            }
            void spin(void) {
              while (!go) continue;
            }
            void unreached(void) {}  // @unreached
        """,
    },
    library("stuck.c"),
)


def serve_slowly(listener):
    with listener.accept()[0] as link:
        link.recv(9999)
        link.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 2500\r\n\r\n")
        for _ in range(25):
            time.sleep(0.1)
            try:
                link.sendall(bytes(100))
            except ConnectionError:
                return


@pytest.mark.parametrize("work", ["download", "polled_download", "one_receive"])
def test_a_download_is_no_hang(sonde, work):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve_slowly, args=[listener], daemon=True).start()
        port = listener.getsockname()[1]
        run = sonde.batch(PROGRAM, "--hang-after", "1", "main.py", work, port)
    assert (run.status, run.stops) == (0, []), run


@pytest.mark.parametrize("work", ["sleeps", "timed_waits", "one_lock"])
def test_a_wait_that_will_end_is_no_hang(sonde, work):
    run = sonde.batch(PROGRAM, "--hang-after", "0.7", "main.py", work)
    assert (run.status, run.stops) == (0, []), run


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ("mutexes", "@cross"),
        ("locks", "@second"),
        ("endless_poll", "endless_poll"),  # asleep or not
        ("spin", "busy loop"),
        ("native_spin", "busy loop"),
    ],
)
def test_hangs_are_found_with_gdb_attached(sonde, work, cause):
    run = sonde.batch(PROGRAM, "--hang-after", "0.7", "-b", "@unreached", "main.py", work)
    assert (run.status, run.stops[0]["reason"]) == (124, "hang"), run
    assert PROGRAM.expand(cause) in run.stops[0]["description"]
