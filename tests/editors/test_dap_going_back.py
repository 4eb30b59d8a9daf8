from harness import Program, library

SQUARES = Program(
    {
        "main.py": """
            import ctypes

            import numpy as np

            out = np.zeros((2, 4), np.float32)
            ctypes.CDLL("./libsquares.so").run(out.ctypes.data_as(ctypes.c_void_p))  # @call
            print(out.sum())  # @print
        """,
        "squares.cu": """
            __global__ void squares(float* out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;  // @first
              float square = i * i;                           // @square
              out[i] = square;                                // @store
            }

            extern "C" void run(float* out) {
              squares<<<2, 4>>>(out);
            }
        """,
    },
    library("squares.cu"),
)


def test_step_back_and_reverse_continue(editor):
    vs = editor(SQUARES).configure()
    vs.break_at("store", condition="i == 6")
    vs.break_at("call")
    vs.go()
    vs.stopped("breakpoint", "call")
    assert "host code" in vs.refusal("stepBack", threadId=vs.thread)
    vs.resume("breakpoint", "store")
    vs.step("stepBack", "square")
    assert (vs.value("i"), vs.value("square")) == ("6", "0")
    vs.step("reverseContinue", "first")
    assert vs.value("out[3]") == "0"
    vs.resume("breakpoint", "store")
    assert vs.value("out[3]") == "9"


def test_who_wrote_a_cell(editor):
    vs = editor(SQUARES).configure(trackWrites=True)
    vs.break_at("print")
    vs.go()
    vs.stopped("breakpoint", "print")
    cell = {"expression": "out", "index": [], "row": 1, "column": 2, "frameId": vs.frame_id()}
    origin = vs.request("sonde/origin", **cell)
    assert "block (1,0,0) thread (2,0,0)" in origin["description"] and origin["canGoBack"]
    lines = [frame["line"] for frame in origin["frames"]]
    assert (lines[0], lines[-1]) == (SQUARES.line("store"), SQUARES.line("call"))
    assert "no such cell" in vs.refusal("sonde/origin", **{**cell, "row": 2})
    vs.request("sonde/goToWrite", **cell)
    vs.stopped("step", "store")
    assert vs.value("i") == "6"
    vs.resume()
    assert vs.exit_code() == 0
