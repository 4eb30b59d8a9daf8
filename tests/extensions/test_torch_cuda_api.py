"""The parts of PyTorch's CUDA side that extensions call, beyond streams and guards."""

import pytest
from harness import Program, command, library

pytestmark = pytest.mark.parametrize("python", ["torch"], indirect=True)

STABLE = Program(
    {
        "stable.cu": """
            extern "C" int aoti_torch_get_current_cuda_stream(int device, void** stream);

            extern "C" long current_stream() {
              void* stream = nullptr;
              return aoti_torch_get_current_cuda_stream(0, &stream) == 0 ? (long)stream : -1;
            }

            __global__ void twice(const float* in, float* out) {
              out[threadIdx.x] = 2 * in[threadIdx.x];
            }
            extern "C" void run_twice(float* in, float* out, int count) {
              twice<<<1, count, 0, (cudaStream_t)current_stream()>>>(in, out);
            }
        """,
        "graphs.py": """
            import copy
            import ctypes
            import torch

            def twice(x):
                out = torch.empty_like(x)
                pointers = (ctypes.c_void_p(each.data_ptr()) for each in (x, out))
                ctypes.CDLL("./libstable.so").run_twice(*pointers, x.numel())
                return out

            x, total = torch.zeros(2, device="cuda"), torch.zeros(2, device="cuda")
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                assert torch.cuda.is_current_stream_capturing()
                y = twice(x + 1)[1:] * 10
                total += y
                noise = torch.rand_like(x)
            print(total.tolist())
            noises = set()
            for value in (1, 2):
                x.fill_(value)
                graph.replay()
                noises.add(noise[0].item())
                print(y.tolist(), total.tolist(), len(noises))

            try:
                with torch.cuda.graph(torch.cuda.CUDAGraph()):
                    x.sum().item()
            except RuntimeError as error:
                print(error.__context__.args[0].splitlines()[0])

            layers = torch.nn.Linear(2, 3), torch.nn.LayerNorm(3), torch.nn.GELU()
            plain = torch.nn.Sequential(*layers).cuda()
            graphed = torch.cuda.make_graphed_callables(copy.deepcopy(plain), (x.clone(),))
            x = torch.randn(2, device="cuda")
            for model in (plain, graphed):
                model(x).square().sum().backward()
            print(torch.equal(plain[0].weight.grad, graphed[0].weight.grad))
        """,
        "main.py": """
            import ctypes
            import torch

            current_stream = ctypes.CDLL("./libstable.so").current_stream
            side = torch.cuda.Stream()
            with torch.cuda.stream(side):
                print(current_stream() == side.cuda_stream != 0)
            print(current_stream())

            x = torch.ones(4, 4, device="cuda")
            with torch.autograd.profiler.profile(use_device="cuda") as profile:
                x @ x
            print("aten::mm" in profile.key_averages().table())
        """,
    },
    library("stable.cu", link="-ltorch_cuda"),
)


def test_the_stable_abi_gives_the_current_stream_and_the_profiler_is_quiet(sonde, python):
    run = sonde.batch(STABLE, "--device", "cpu", "main.py")
    assert (run.status, run.stdout) == (0, "True\n0\nTrue\n"), run
    assert len(run.stderr.splitlines()) < 8, run


def test_a_graph_replays_operators_and_kernels(sonde, python):
    run = sonde.batch(STABLE, "--device", "cpu", "--check", "graphs.py")
    assert run.status == 0, run
    assert run.stdout.splitlines() == [
        "[0.0, 0.0]",
        "[40.0] [40.0, 40.0] 1",
        "[60.0] [100.0, 100.0] 2",
        "CUDA error: operation not permitted when stream is capturing",
        "True",
    ]


HEADERS = Program(
    {
        "setup.py": """
            from setuptools import setup
            from torch.utils.cpp_extension import BuildExtension, CUDAExtension

            setup(
                name="ops",
                py_modules=[],
                ext_modules=[CUDAExtension("ops", ["ops.cu"])],
                cmdclass={"build_ext": BuildExtension.with_options(no_python_abi_suffix=True)},
            )
        """,
        "ops.cu": """
            #include <ATen/core/Tensor.h>
            #include <ATen/cuda/CUDABlas.h>
            #include <ATen/cuda/CUDAGeneratorImpl.h>
            #include <ATen/cuda/EmptyTensor.h>
            #include <ATen/cuda/CUDAGraph.h>
            #include <c10/cuda/CUDAGuard.h>
            #include <torch/library.h>

            #include <ATen/cuda/CUDAApplyUtils.cuh>
            #include <ATen/cuda/cub.h>
            #include <ATen/native/cuda/Loops.cuh>
            #include <c10/cuda/CUDADeviceAssertion.h>
            #include <THC/THCAtomics.cuh>

            __global__ void count(float* total) { gpuAtomicAdd(total, 1.f); }
            __global__ void negate(float* x, TORCH_DSA_KERNEL_ARGS) {
              CUDA_KERNEL_ASSERT2(*x > 0);
              *x = -*x;
            }

            // Gives 2 * a, with its second element negated.
            at::Tensor twice(at::Tensor a) {
              at::Tensor out = at::detail::empty_cuda(a.sizes(), at::kFloat, {}, {});
              at::cuda::CUDAEvent start(cudaEventDefault), end(cudaEventDefault);
              const auto stream = at::cuda::getCurrentCUDAStream();
              start.record();
              at::cuda::CUDA_tensor_apply2<float, float>(
                  out, a, [] __device__(float& to, const float& from) { to = 2 * from; });
              TORCH_DSA_KERNEL_LAUNCH(negate, 1, 1, 0, stream, out.data_ptr<float>() + 1);
              end.recordOnce(stream);
              AT_CUDA_CHECK(cudaEventSynchronize(end));
              TORCH_CHECK(start.elapsed_time(end) >= 0);
              TORCH_CHECK(at::cuda::detail::maybeOverlappingIndices(a.expand({2, 2, 2})));
              TORCH_CHECK(!at::cuda::detail::maybeOverlappingIndices(a));
              return out;
            }

            // Gives a @ (a + 1), with 32 added to its first element.
            int64_t run(at::Tensor a, at::Tensor b, at::Tensor c) {
              auto elements = at::TensorIteratorConfig().add_output(b).add_input(a).build();
              at::native::gpu_kernel_nocast(elements, [] GPU_LAMBDA(float x) { return x + 1; });
              at::cuda::blas::gemm<float>('n', 'n', 2, 2, 2, 1, b.data_ptr<float>(), 2,
                                          a.data_ptr<float>(), 2, 0, c.data_ptr<float>(), 2);
              count<<<1, 32>>>(c.data_ptr<float>());
              auto* generator = at::get_generator_or_default<at::CUDAGeneratorImpl>(
                  std::nullopt, at::cuda::detail::getDefaultCUDAGenerator());
              return std::get<0>(at::cuda::philox::unpack(generator->philox_cuda_state(4)));
            }

            __global__ void draw(at::PhiloxCudaState state, int64_t* seeds) {
              seeds[++seeds[0]] = std::get<0>(at::cuda::philox::unpack(state));
            }

            void replay_twice(at::Tensor seeds) {
              const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
              auto* generator = at::get_generator_or_default<at::CUDAGeneratorImpl>(
                  std::nullopt, at::cuda::detail::getDefaultCUDAGenerator());
              at::cuda::CUDAGraph graph;
              cudaDeviceSynchronize();
              graph.capture_begin();
              draw<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(generator->philox_cuda_state(4),
                                                                  seeds.data_ptr<int64_t>());
              graph.capture_end();
              graph.replay();
              graph.replay();
              cudaDeviceSynchronize();
            }

            TORCH_LIBRARY(ops, m) {
              m.def("run", run).def("twice", twice).def("replay_twice", replay_twice);
            }
        """,
        "main.py": """
            import torch

            torch.ops.load_library("ops.so")
            a, b, c = (torch.arange(4.0, device="cuda").view(2, 2) for _ in range(3))
            seeds = []
            for seed in (1, 2, 1):
                torch.manual_seed(seed)
                seeds.append(torch.ops.ops.run(a, b, c))
            print(c.tolist(), seeds[0] == seeds[2] != seeds[1])
            assert torch.ops.ops.twice(a.t()).tolist() == [[0, -4], [2, 6]]
            drawn = torch.zeros(3, dtype=torch.int64, device="cuda")
            torch.ops.ops.replay_twice(drawn)
            assert drawn[0] == 2 and drawn[1] != drawn[2]
        """,
    },
    command("sh", "-c", 'sonde build --device cpu -- "$PYTHON" setup.py build_ext --inplace'),
)


@pytest.mark.slow
def test_loops_thc_cublas_and_generators(sonde, python):
    run = sonde.batch(HEADERS, "--device", "cpu", "--check", "main.py")
    assert (run.status, run.stdout) == (0, "[[35.0, 4.0], [11.0, 16.0]] True\n"), run


CMAKE_SOURCES = {
    "kernel.cu": """
        #include <c10/cuda/CUDAException.h>
        __global__ void fill(int* out) { *out = 7; }
        void launch(int* out, cudaStream_t stream) {
          fill<<<1, 1, 0, stream>>>(out);
          C10_CUDA_KERNEL_LAUNCH_CHECK();
        }
    """,
    "ops.cpp": """
        #include <c10/cuda/CUDAStream.h>
        void launch(int* out, cudaStream_t stream);
        extern "C" void run(int* out) { launch(out, c10::cuda::getCurrentCUDAStream()); }
    """,
    "main.py": """
        import ctypes
        import torch

        x = torch.zeros(1, dtype=torch.int, device="cuda")
        ctypes.CDLL("out/libops.so").run(ctypes.c_void_p(x.data_ptr()))
        print(x.item())
    """,
    "configure.sh": """
        prefix=$("$PYTHON" -c 'import torch; assert torch.version.cuda; print(torch.__path__[0])')
        cmake -B out -DCMAKE_PREFIX_PATH="$prefix/share/cmake;${PYTHON%/bin/*}" \\
          -DCMAKE_CUDA_FLAGS=-std=c++20
    """,
}
# It leaves CUDA to PyTorch's package, as Hugging Face's kernel-builder and vLLM do.
CMAKE_TODAY = """
    cmake_minimum_required(VERSION 3.18)
    project(ops LANGUAGES CXX)
    set(CMAKE_CXX_STANDARD 20)
    find_package(Torch REQUIRED)
    if(NOT CUDA_FOUND OR CUDA_VERSION VERSION_LESS 12 OR Torch_VERSION VERSION_LESS 2)
      message(FATAL_ERROR "no CUDA")
    endif()
    add_library(ops SHARED kernel.cu ops.cpp)
    target_link_libraries(ops PRIVATE torch CUDA::cudart)
"""
# CMake ignores Torch_ROOT for a project this old.
CMAKE_OLD = """
    cmake_minimum_required(VERSION 3.5)
    set(CMAKE_CUDA_COMPILER /usr/local/cuda/bin/nvcc)
    project(ops LANGUAGES CXX CUDA)
    set(CMAKE_CXX_STANDARD 20)
    find_package(Torch REQUIRED)
    add_library(ops SHARED kernel.cu ops.cpp)
    target_link_libraries(ops ${TORCH_LIBRARIES})
"""


def built(lists, script):
    build = command("sonde", "build", "--device", "cpu", "--", "sh", "-ec", script)
    return Program({**CMAKE_SOURCES, "CMakeLists.txt": lists}, build)


def test_cmake_finds_a_pytorch_with_cuda(python):
    folder = built(CMAKE_TODAY, ". ./configure.sh").build(python)
    assert "libc10_cuda.so" in (folder / "out/CMakeFiles/ops.dir/build.make").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("lists", [CMAKE_TODAY, CMAKE_OLD], ids=["today", "old"])
def test_an_extension_builds_with_cmake(sonde, python, lists):
    program = built(lists, ". ./configure.sh; cmake --build out")
    run = sonde.batch(program, "--device", "cpu", "--check", "main.py")
    assert (run.status, run.stdout) == (0, "7\n"), run
