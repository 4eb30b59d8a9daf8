"""`--device cpu --check` on PyTorch's tensors and streams."""

from xml.etree import ElementTree

import pytest
from harness import Program, library

pytestmark = pytest.mark.parametrize("python", ["torch"], indirect=True)

TENSORS = Program(
    {
        "ops.cu": """
            __global__ void twice(const float *x, float *y) {
              y[threadIdx.x] = 2 * x[threadIdx.x];  // @twice
            }
            extern "C" void run(const float *x, float *y, int n, cudaStream_t stream) {
              twice<<<1, n, 0, stream>>>(x, y);
            }
        """,
        "test_bugs.py": """
            import ctypes, pytest, torch

            def run(x, y, n, stream=0):
                pointers = [ctypes.c_void_p(each) for each in (x.data_ptr(), y.data_ptr(), stream)]
                ctypes.CDLL("./libops.so").run(*pointers[:2], n, pointers[2])  # @run

            def ones(*shape, **options):
                return torch.ones(*shape, device="cuda", **options)

            @pytest.fixture(autouse=True)
            def quiet_device():
                yield
                torch.cuda.synchronize()

            def test_cpu_tensor():
                run(torch.ones(8), ones(8), 8)

            def test_empty():
                run(torch.empty(8, device="cuda"), ones(8), 8)

            def test_partly_filled():
                x = torch.empty(8, device="cuda")
                x[:6] = 1
                run(x, ones(8), 8)

            def test_next_row():
                run(ones(12), ones(2, 8)[0], 12)

            def test_column():
                run(ones(8, 8)[:, 0], ones(8), 8)

            def test_int32():
                run(ones(8, dtype=torch.int32), ones(8), 8)

            def test_half():
                run(ones(16, dtype=torch.half), ones(8), 8)

            def test_operators_in_two_streams():
                x = torch.ones(8, device="cuda")  # @made
                with torch.cuda.stream(torch.cuda.Stream()):
                    x + 1  # @added

            def test_kernel_ignores_the_current_stream():
                with torch.cuda.stream(torch.cuda.Stream()):
                    x = torch.ones(8, device="cuda")  # @side
                    run(x, x, 8)

            def test_download_is_read_early():
                host = ones(8).to("cpu", non_blocking=True)  # @download
                host.sum()  # @early

            def test_upload_is_overwritten():
                host = torch.ones(8).pin_memory()
                host.cuda(non_blocking=True)  # @upload
                host.numpy()[0] = 2  # @overwrite

            def use_aside_and_free(record):
                x, side = ones(8), torch.cuda.Stream()
                side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    x.sum()  # @aside
                if record:
                    x.record_stream(side)
                del x  # @free
                ones(8)

            def test_freed_without_record_stream():
                use_aside_and_free(False)

            def test_sound_tensors():
                grid = ones(2, 8)
                run(grid[0], grid[1], 8)
                run(grid.T, torch.empty(16, device="cuda"), 16)
                run(ones(8, dtype=torch.int32).view(torch.float32), ones(8), 8)
                run(torch.ones(8).pin_memory(), ones(8), 8)
                assert grid.tolist() == [[1] * 8, [2] * 8]

            def test_sound_streams():
                use_aside_and_free(True)
                net, side = torch.nn.Linear(8, 8).cuda(), torch.cuda.Stream()
                x = torch.ones(8).pin_memory().cuda(non_blocking=True)
                side.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(side):
                    run(x, x, 8, side.cuda_stream)
                    y = net(x)
                torch.cuda.current_stream().wait_event(side.record_event())
                y.sum().backward()
                host = net.weight.grad.to("cpu", non_blocking=True)
                done = torch.cuda.Event()
                done.record()
                done.synchronize()
                assert host.is_pinned() and host.sum() == 128

            def test_sound_mixing_of_devices():
                x = ones(4)
                with pytest.raises(RuntimeError, match="same device"):
                    x + torch.ones(4)
                assert (x * torch.tensor(2.0))[torch.tensor([0, 1])].tolist() == [2, 2]
        """,
    },
    library("ops.cu"),
)
REPORTS = {
    "cpu_tensor": ["host pointer in a kernel", ".cuda()"],
    "empty": ["uninitialised memory: read of element 0"],
    "partly_filled": ["uninitialised memory: read of element 6"],
    "next_row": ["write of element 8", "outside the view that was passed (float32, shape [8]"],
    "column": ["read of element 1", "shape [8], strides [8]"],
    "int32": ["wrong dtype", "as float32", "passed is int32"],
    "half": ["wrong dtype", "passed is float16"],
    "operators_in_two_streams": ["missing synchronisation", "aten::add", "@added", "@made"],
    "kernel_ignores_the_current_stream": ["kernel twice in the default stream", "@run", "@side"],
    "download_is_read_early": ["read of element", "by the host", "@early", "@download"],
    "upload_is_overwritten": ["write of element 0", "@overwrite", "@upload"],
    "freed_without_record_stream": ["without record_stream", "@free", "@aside"],
}


def test_each_bug_fails_its_own_test_and_the_others_run(sonde, python):
    command = ["pytest", "-p", "no:cacheprovider", "-c", "/dev/null", "--junitxml"]
    results = sonde.scratch / "results.xml"
    run = sonde.batch(
        TENSORS, "--device", "cpu", "--check", "--", *command, results, "test_bugs.py"
    )
    assert run.status == 134
    tests = {each.get("name"): each for each in ElementTree.parse(results).iter("testcase")}
    failures = {
        name.removeprefix("test_"): "".join(test.itertext())
        for name, test in tests.items()
        if len(test)
    }
    assert sorted(failures) == sorted(REPORTS), failures
    assert len(tests) == len(REPORTS) + 3 and len(run.stops) == len(REPORTS)
    for name, parts in REPORTS.items():
        assert all(TENSORS.expand(part) in failures[name] for part in parts), failures[name]
