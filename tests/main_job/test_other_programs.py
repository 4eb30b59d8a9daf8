"""The whole path in programs that are shaped otherwise than the examples."""

from harness import Program, executable, exits, library, ok, stop

LATE = Program(
    {
        "main.py": """
            import ctypes, decimal, json, threading

            def work():
                library = ctypes.CDLL("./libscale.so")
                data = (ctypes.c_int * 4)(1, 2, 3, 4)
                status = library.scale(data, 4, 10)  # @call
                print(status, list(data))  # @after

            json.dumps([str(decimal.Decimal(n) / 7) for n in range(1000)])
            worker = threading.Thread(target=work)
            worker.start()
            worker.join()
        """,
        "scale.cu": """
            __global__ void multiply(int *data, int factor) {
              data[threadIdx.x] *= factor;  // @kernel
            }

            extern "C" int scale(int *data, int n, int factor) {
              int *device = nullptr;  // @enter
              cudaMalloc(&device, n * sizeof(int));
              cudaMemcpy(device, data, n * sizeof(int), cudaMemcpyHostToDevice);
              multiply<<<1, n>>>(device, factor);  // @launch
              cudaMemcpy(data, device, n * sizeof(int), cudaMemcpyDeviceToHost);
              return cudaFree(device);
            }
        """,
    },
    library("scale.cu"),
)
NO_PYTHON = Program(
    {
        "test_sum.hip": """
            #include <hip/hip_runtime.h>
            #include <cstdio>

            template <int size>
            __global__ void sum(int *result) {
              __shared__ int parts[size];
              parts[threadIdx.x] = threadIdx.x;  // @first
              __syncthreads();  // @barrier
              atomicAdd(result, parts[size - 1 - threadIdx.x]);  // @after
            }

            int main() {
              int *result = nullptr, total = 0;  // @main
              hipMalloc(&result, sizeof total);
              hipMemset(result, 0, sizeof total);
              sum<128><<<1, 128>>>(result);  // @launch
              hipMemcpy(&total, result, sizeof total, hipMemcpyDeviceToHost);
              std::printf("%d\\n", total);
              return total == 8128 ? 0 : 1;
            }
        """
    },
    executable("test_sum.hip"),
)


def test_stepping_into_a_library_that_ctypes_loads_late(sonde, python):
    sonde.start(LATE, "-b", "@call", "main.py").check(
        "@call",
        ("step", "native scale @enter"),
        ("until @@launch", "@launch"),
        ("step", "device multiply @kernel"),
        ("bt", ["@kernel", "native scale @launch", "python work @call", ...]),
        ("print data[3] * factor", "40"),
        ("finish", "native scale"),
        ("finish", stop("python work @call", returned="0")),
        ("next", "@after"),
        ("print list(data)", "[10, 20, 30, 40]"),
        ("continue", exits(0)),
    )


def test_breakpoints_wait_for_that_library(sonde):
    sonde.start(LATE, "-b", "scale", "-b", "multiply if threadIdx.x == 2", "main.py").check(
        "@enter", ("continue", stop("@kernel", thread=(2, 0, 0))), ("continue", exits(0))
    ).wait_for_output("0 [10, 20, 30, 40]")


def test_a_program_with_kernels_and_no_python(sonde):
    sonde.start(NO_PYTHON, "./test_sum").check(
        stop("native main @main", reason="entry"),
        ("until @@launch", "@launch"),
        ("step", "device @first"),
        ("bt", ["device @first", "native main @launch"]),
        ("next", "@barrier"),
        ("next", stop("@after", thread=(0, 0, 0))),
        ("print parts[127]", "127"),
        ("up", "@launch"),
        ("print total", "0"),
        ("down", ok),
        ("finish", "native main"),
        ("continue", exits(0)),
    ).wait_for_output("8128")
