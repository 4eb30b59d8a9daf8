"""The compiler is the oracle: Sonde's answer at a line equals the program's own at that line."""

import math
import struct
from decimal import Decimal

import pytest
from harness import Program, command, executable, exits, ok
from random_expressions import cpp_program, cython_program, kernel_program, python_program

TYPEDEFS = {
    "size_t": "unsigned long",
    "std::size_t": "unsigned long",
    "uint8_t": "unsigned char",
    "std::uint8_t": "unsigned char",
}
BUILD_CYTHON = """
    headers=$($PYTHON -c 'import sysconfig; print(sysconfig.get_path("include"))')
    cython=$(dirname $PYTHON)/cython; [ -x $cython ] || cython=cython3
    $cython -3 oracle.pyx -o oracle.c && gcc -g -w -shared -fPIC -I$headers oracle.c -o oracle.so
"""


def answers_to(run, expressions):
    """Each value and its type, or the error."""
    answers = []
    for expression in expressions:
        (event,) = run.send(f"print {expression}")
        answers.append((event.get("value", event.get("message")), event.get("type")))
        run.forget()
    return answers


def assert_none_differ(differences):
    assert not differences, "\n".join(map(str, [len(differences), *differences[:30]]))


def is_same_in_c(answer, type_name, own_line):
    own_type, own = own_line.split("|")
    type_name = (type_name or "").removeprefix("const ").removesuffix(" &")
    if TYPEDEFS.get(type_name, type_name) != own_type and not type_name.endswith(("_t", "_type")):
        return False
    answer = {"true": "1", "false": "0"}.get(answer, answer).split()[0]
    if own_type not in ("float", "double", "long double"):
        return answer == own
    if not math.isfinite(float(own)) or not math.isfinite(float(answer)):
        return str(float(own)) == str(float(answer))
    # Sonde writes the fewest digits that give the same number back.
    if own_type == "long double":
        return abs(Decimal(answer) - Decimal(own)) <= abs(Decimal(own)) / 2**64
    form = own_type[0]
    return struct.pack(form, float(answer)) == struct.pack(form, float(own))


@pytest.mark.parametrize("compiler", ["g++", "clang++ -stdlib=libc++"])
def test_cpp_expressions(sonde, trial, compiler):
    for seed in trial.seeds(1, 5):
        source, expressions = cpp_program(seed, 1000 if trial.percent else 150)
        flags = ["-std=c++20", "-g", "-w", "-fwrapv", "-ffp-contract=off"]
        build = command(*compiler.split(), *flags, "oracle.cpp", "-o", "oracle")
        run = sonde.start(Program({"oracle.cpp": source}, build), "-b", "@stop", "./oracle")
        answers = answers_to(run.check("@stop"), expressions)
        run.check(("continue", exits(0)))
        rows = zip(expressions, answers, run.stdout.splitlines(), strict=True)
        assert_none_differ([row for row in rows if not is_same_in_c(*row[1], row[2])])
        trial.tally["C++ expressions"] += len(expressions)


def test_kernel_conditions(sonde, trial):
    for seed in trial.seeds(1, 200):
        source, conditions = kernel_program(seed, 50)
        program = Program(
            {"oracle.cu": source}, executable("oracle.cu", flags="-g -O0 -w -Xcompiler -fwrapv")
        )
        run = sonde.start(program, "-b", "main", "./oracle")
        for number, condition in enumerate(conditions):
            run.check((f'log "@c{number} if {condition}" {number} {{threadIdx.x}}', ok))
        run.check(("continue", exits(0)))
        logged = {event["message"] for event in run.named("log")}
        assert logged, repr(run)
        wrong = logged ^ set(run.stdout.splitlines())
        assert_none_differ([(each, conditions[int(each.split()[0])]) for each in sorted(wrong)])
        trial.tally["kernel conditions"] += len(conditions)


def compare_at_marks(sonde, program, expressions, *arguments):
    breakpoints = [word for mark in expressions for word in ("-b", f"@{mark}")]
    run = sonde.start(program, *breakpoints, *arguments)
    answers = []
    for mark, chosen in expressions.items():
        run.check(("continue", f"@{mark}") if answers else f"@{mark}")
        answers += [(mark, *row) for row in zip(chosen, answers_to(run, chosen), strict=True)]
    run.check(("delete", ok), ("continue", exits(0)))
    rows = zip(answers, run.stdout.splitlines(), strict=True)
    assert_none_differ([(*answer, own) for answer, own in rows if answer[2][0] != own])
    return len(answers)


@pytest.mark.parametrize("python", ["py38", "debian", "py312", "py314"], indirect=True)
def test_python_expressions(sonde, python, trial):
    for seed in trial.seeds(1, 5):
        source, expressions = python_program(seed, 500 if trial.percent else 100)
        program = Program({"oracle.py": source})
        trial.tally["Python expressions"] += compare_at_marks(
            sonde, program, expressions, "oracle.py"
        )


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_cython_expressions(sonde, python, trial):
    for seed in trial.seeds(1, 10):
        source, expressions = cython_program(seed, 504 if trial.percent else 80)
        # Each interpreter's module has a folder of its own.
        program = Program(
            {"oracle.pyx": source, "built-for": python}, command("sh", "-c", BUILD_CYTHON)
        )
        start = ["-c", "import oracle; oracle.main()"]
        trial.tally["Cython expressions"] += compare_at_marks(sonde, program, expressions, *start)


TENSOR_MEMBERS = """
    t.size(0) t.size(-1) t.sizes()[1] t.sizes().size() t.stride(0) t.strides().back() t.numel()
    t.dim() t.is_contiguous() t.element_size() t.nbytes() t.defined() t.is_cuda() t.is_cpu()
    t.data_ptr<float>()[1] t[1][-1].item<float>() t[0].size(0) (t.size(0)-9)/t.sizes().size()
    rows[1][0] rows.size(1) rows[0].stride(0) none.defined() t.sizes()==t.strides()
"""
TENSORS = """
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <cstdio>
void reached() {}
void look(const at::Tensor& t) {
  const at::Tensor none;
  const auto rows = t.accessor<float, 2>();
  reached();  // @stop
  BODY
}
int main() {
  const at::Tensor whole = at::arange(24, at::kFloat).view({4, 6});
  for (const at::Tensor& each : {whole, whole.t(), whole.slice(1, 1, 6, 2).slice(0, 2)}) look(each);
}
"""
BUILD_TENSORS = """
    torch=$(dirname $PYTHON)/..
    g++ -std=c++20 -g -I$torch/include oracle.cpp -L$torch/lib -Wl,-rpath,$torch/lib \\
      -ltorch_cpu -lc10 -Wl,--allow-shlib-undefined -o oracle
"""


@pytest.mark.slow
@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_members_of_tensors(sonde, python):
    members = TENSOR_MEMBERS.split()
    body = "\n".join(f'printf("%.0Lf\\n", (long double)({each}));' for each in members)
    source = TENSORS.replace("BODY", body)
    program = Program({"oracle.cpp": source}, command("sh", "-c", BUILD_TENSORS))
    run = sonde.start(program, "-b", "@stop", "./oracle").check("@stop")
    answers = []
    for then in ("@stop", "@stop", exits(0)):
        answers += [
            {"true": "1", "false": "0"}.get(each, each) for each, _ in answers_to(run, members)
        ]
        run.check(("continue", then))
    rows = zip(members * 3, answers, run.stdout.splitlines(), strict=True)
    assert_none_differ([row for row in rows if row[1].removesuffix(".0") != row[2]])
