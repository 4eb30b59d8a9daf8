"""The programs that several of these tests debug."""

from harness import Program, library

LAYERS = Program(
    {
        "main.py": """
            import ctypes

            ops = ctypes.CDLL("./libops.so")
            SCALE = 3

            class Point:
                def __init__(self):
                    self.across = 1  # @construct
                    self.along = 2

            def double(n):
                return 2 * n  # @double

            def combine(a, b):
                return a + b  # @combine

            def main():
                point = Point()  # @first
                numbers = list(range(2500))
                n = combine(double(1), double(2))  # @nested
                for i in range(5):
                    n += i  # @loop
                total = ops.forward(n)  # @call
                print("total", total, SCALE)  # @after

            main()
        """,
        "ops.cpp": """
            int launch(int n);

            struct Pair { int left, right; };
            int counter = 0;

            extern "C" int forward(int n) {
              char text[8] = "sonde";  // @enter
              const char* pointer = text;
              Pair pair{n, 2};
              counter += 1;  // @count
              int sum = launch(pair.left);  // @launch
              return sum + (pointer[0] != 's');  // @return
            }
        """,
        "fill.cu": """
            #include <cuda_runtime.h>

            __global__ void fill(int n, int* out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;  // @kernel
              __syncthreads();
              if (i < 8) out[i] = n;  // @store
            }

            int launch(int n) {
              int* out = nullptr;  // @host
              cudaMallocManaged(&out, 8 * sizeof(int));
              fill<<<4, 128>>>(n, out);  // @chevrons
              cudaDeviceSynchronize();
              return out[0];
            }
        """,
        "unused.cpp": """
            int unused() {
              return 1;  // @unused
            }
        """,
    },
    library("ops.cpp", "fill.cu"),
)

CRASHES = Program(
    {
        "main.py": """
            import ctypes

            def main():
                sizes = [42]
                ctypes.CDLL("./libstore.so").store(sizes[0])

            main()
        """,
        "store.c": """
            void store(int size) {
              int half = size / 2;
              *(volatile int*)0 = half;  // @store
            }
        """,
    },
    library("store.c"),
)

# It says "ready", and then runs until `go` is false.
SPINNER = Program(
    {
        "main.py": """
            import time

            go = True
            print("ready", flush=True)  # @ready
            while go:
                time.sleep(0.01)  # @spin
            print("done")
        """
    }
)

# It prints what it was started with.
ECHO = Program(
    {
        "main.py": """
            import json, os, sys

            names = [name for name in os.environ if name.startswith("T_") or name == "PYTHONPATH"]
            env = {name: os.environ[name] for name in names}
            facts = {"argv": sys.argv, "cwd": os.getcwd(), "env": env, "prefix": sys.prefix}
            print(json.dumps(facts))  # @print
        """
    }
)
