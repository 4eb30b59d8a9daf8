from dap_programs import LAYERS
from harness import Program, library
from harness.pythons import installed

MILLION = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libmany.so").run()
        """,
        "many.cu": """
            #include <cuda_runtime.h>

            __global__ void many(int* out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;
              __syncthreads();
              out[i] = i;  // @store
            }

            __global__ void stray(int* out) {
              out[threadIdx.x] = 1;  // @stray
            }

            extern "C" void run() {
              int* out = nullptr;
              cudaMalloc(&out, 1024 * 1024 * sizeof(int));
              many<<<1024, 1024>>>(out);
              stray<<<1, 1>>>(nullptr);
            }
        """,
    },
    library("many.cu"),
)

STRING = Program(
    {
        "main.py": '''
            import cupy

            twice = cupy.RawKernel("""
            extern "C" __global__ void twice(float* x) {
              x[threadIdx.x] *= 2;  // @twice
            }""", "twice")
            values = cupy.asarray([1, 2, 3], "float32")
            twice((1,), (3,), (values,))  # @launch
        '''
    }
)


def names(vs):
    return {thread["id"]: thread["name"] for thread in vs.request("threads")["threads"]}


def test_a_million_threads_show_as_the_focus_and_its_blocks_warps(editor):
    vs = editor(MILLION).configure()
    vs.break_at("@store", condition="i == 1031")
    vs.go().stopped("breakpoint", "@store")
    threads = names(vs)
    assert threads[vs.thread] == "many block (1,0,0) thread (7,0,0)"
    warps = {name: thread for thread, name in threads.items() if name.startswith("warp")}
    assert len(warps) == 31 and len(threads) < 40
    frame = vs.stack(warps["warp 2: many block (1,0,0) thread (64,0,0)"])[0]
    assert vs.request("evaluate", expression="i", frameId=frame["id"])["result"] == "1088"
    assert names(vs) == threads
    vs.clear("@store")
    vs.resume("exception", "@stray")
    assert vs.request("exceptionInfo", threadId=vs.thread)["description"]
    assert [launch["name"] for launch in vs.request("sonde/kernels")["launches"]] == [
        "many",
        "stray",
    ]


def test_the_focus_moves_by_request_and_by_command(editor):
    vs = editor(LAYERS).launch("@store")
    vs.request("sonde/focus", thread=[70])
    vs.stopped("breakpoint")
    assert names(vs)[vs.thread] == "fill block (0,0,0) thread (70,0,0)"
    assert vs.value("i") == "70"
    vs.console("focus block 2 thread 5")
    vs.stopped("breakpoint")
    assert vs.value("i") == "261"
    state = vs.request("sonde/kernels")
    assert (state["focus"]["block"], state["focus"]["thread"]) == ([2, 0, 0], [5, 0, 0])
    (kernel,) = state["kernels"]
    assert (kernel["name"], kernel["grid"], kernel["device"]) == ("fill", [4, 1, 1], "cpu")
    assert sum(part["count"] for part in kernel["threads"] if part["block"] == [2, 0, 0]) == 128
    assert vs.refusal("sonde/focus", thread=[128])
    assert "[7, 0, 0]" in vs.refusal("sonde/focus", block=[-1])
    assert vs.value("i") == "261"


def test_the_filter_for_kernel_launches(editor):
    vs = editor(LAYERS).configure()
    vs.request("setExceptionBreakpoints", filters=["launch"])
    vs.go().stopped("breakpoint", "@kernel")
    vs.resume()
    assert vs.exit_code() == 0


def test_a_breakpoint_inside_a_cupy_kernels_string(editor, tmp_path):
    vs = editor(STRING, env={"XDG_CACHE_HOME": str(tmp_path)})
    vs.configure(device="cpu", python=str(installed("cupy", "python")))
    vs.break_at("@twice")
    vs.go().stopped("breakpoint", "@twice")
    assert vs.events("breakpoint")[-1]["breakpoint"]["verified"]
    assert "`values` shape=(3,) dtype=float32" in vs.locals()["x"]["value"]
    assert "[1.0, 2.0, 3.0]" in vs.evaluate("values", "hover", level=1)["result"]
    vs.resume()
    assert vs.exit_code() == 0
