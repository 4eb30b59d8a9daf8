"""Fortran through ctypes and f2py. Expressions are compared with what gfortran itself prints."""

import re
import subprocess

import numpy
import pytest
from harness import SONDE, Program, command, error, exits, ok, stop, variables

EXPRESSIONS = """
    -2**2 ; 2**3**2 ; 2**(-1) ; -7/2 ; 7/2*2.0 ; mod(-7, 3) ; modulo(-7, 3) ; 1/3.0 + 1d0
    0.1_dp * 3 ; .not. n > 1 .and. n > 5 ; n.eq.3.or.n.lt.0 ; ok .neqv. .true. ; 0.1 == 0.1d0
    nint(-2.5) ; int(-2.7) ; v(-1) ; sum(v) ; maxval(field) ; sum(field(::2, 2))
    count(field > 11) ; sum(v(1:-1:-1) * weights) ; lbound(field, 1) ; ubound(field, 2)
    size(field(1:, :)) ; lbound(v(0:), 1) ; sum(maxloc(field)) ; b(2, 2) ; sum(c(2:3))
    any(b(:, 1) > 2) ; all(v /= 0) ; dot_product(v, weights) ; max(n, 2, 7) ; allocated(field)
    associated(q) ; p%ids(2) ; sum(ps%x) ; cp%y ; p%next%x ; P%Tag == "ab" ; len(s // 'xy')
    len_trim(p%tag) ; s(2:3) < 'bd' ; abs(z) ; aimag(z * z) ; shared + calls ; huge(n)
"""
EXPRESSIONS = [each.strip() for each in re.split("[;\n]", EXPRESSIONS) if each.strip()]
PRINTS = "\n".join(f"    print *, {each}" for each in EXPRESSIONS)

GRID = Program(
    {
        "grid.f90": f"""
module grid
  implicit none
  integer, parameter :: dp = kind(1d0)
  real(dp), parameter :: weights(3) = [0.25d0, 0.5d0, 0.125d0]
  integer :: calls = 4
  real(dp), allocatable :: field(:,:)
  type point
    real :: x = 1, y = 2
    integer, allocatable :: ids(:)
    character(len=4) :: tag
    type(point), pointer :: next => null()
  end type
contains
  subroutine smooth(a, name, extra)
    real(dp), intent(inout) :: a(0:, :)
    character(len=*), intent(in) :: name
    integer, optional :: extra
    integer :: i
    do i = 0, ubound(a, 1)
      a(i, 1) = a(i, 1) + 0.5d0  ! @smooth
    end do
  end subroutine
  subroutine fill(n, b, c)
    integer :: n, i, j
    real(dp) :: b(3, n - 1), c(*), v(-1:1)
    logical :: ok
    complex :: z
    type(point), target :: p, ps(2)
    real(dp), pointer :: q(:)
    character(:), allocatable :: s
    class(point), allocatable :: cp
    real :: shared
    common /block/ shared
    allocate(field(0:2, 2), cp)
    forall (i = 0:2, j = 1:2) field(i, j) = 10 * j + i
    v = [1, 2, 3]; ok = .true.; z = (3, 4); s = 'abc'; q => null(); shared = 3
    p%ids = [5, 6]; p%tag = 'ab'; ps(2)%x = 9; p%next => ps(2)
{PRINTS}
    flush(6)
    call smooth(field(::2, :), 'hello')  ! @ready
    call inner()
    !$omp parallel do num_threads(2)
    do i = 1, n
      b(i, 1) = 0
      b(i, 1) = v(i - 2)  ! @region
    end do
  contains
    subroutine inner()
      calls = calls + n  ! @inner
    end subroutine
  end subroutine
end module
""",
        "outer.f90": """
            subroutine Outer(k)
              use grid, only: total => calls
              integer :: k
              real :: w(3)
              if (k == 0) error stop 'no rows'  ! @stop
              w(k) = total  ! @outer
            end subroutine
        """,
        "main.py": """
            import ctypes, sys

            lib = ctypes.CDLL("./libgrid.so")
            number = lambda n: ctypes.byref(ctypes.c_int(n))
            if sys.argv[1:]:
                lib.outer_(number(int(sys.argv[1])))  # @call
            else:
                b, c = (ctypes.c_double * 6)(1, 2, 3, 4, 5, 6), (ctypes.c_double * 3)(7, 8, 9)
                getattr(lib, "__grid_MOD_fill")(number(3), b, c)
        """,
    },
    command(
        *[
            "gfortran",
            "-g",
            "-fopenmp",
            "-fcheck=bounds",
            "-shared",
            "-fPIC",
            "grid.f90",
            "outer.f90",
            "-o",
            "libgrid.so",
        ]
    ),
)


def test_expressions_agree_with_the_compiler(sonde):
    debugger = sonde.start(GRID, "-b", "@ready", "main.py").check("@ready")
    debugger.wait_until(lambda: len(debugger.stdout.split()) == len(EXPRESSIONS))
    for expression, printed in zip(EXPRESSIONS, debugger.stdout.split(), strict=True):
        shown = debugger.value(expression)
        if printed in "TF":
            assert shown == {"T": ".true.", "F": ".false."}[printed], expression
        else:
            assert float(shown) == pytest.approx(float(printed), rel=1e-7), expression
            assert ("." in shown) == ("." in printed), expression


def test_arrays_have_their_bounds(sonde, tmp_path):
    sonde.start(GRID, "-b", "@ready", "main.py").check(
        "@ready",
        ("print field", "(0:2, 1:2) [[10.0, 20.0], [11.0, 21.0], [12.0, 22.0]]"),
        (
            "locals",
            variables(q="<not associated>", s="'abc'", z="(3.0, 4.0)", v="(-1:1) [1.0, 2.0, 3.0]"),
        ),
        (
            "print p",
            re.compile(r"\(x = 1.0, y = 2.0, ids = \(1:2\) \[5, 6\], tag = 'ab  ', next = => 0x"),
        ),
        ("print field(3, 1)", error("outside field(0:2, 1:2)")),
        ("print sum(c)", error("size of c is unknown")),
        ("print n && 1", error(".and.")),
        (f"save field {tmp_path}/field.npy", ok),
        ("plot field", ok),
        ("set field(2, 1) = sqrt(-v(0))", "nan"),
        (
            "stats field",
            re.compile(r"bounds=\(0:2, 1:2\) min=10 max=22 .* nan=1 \(first at \(2, 1\)\)"),
        ),
        ("v(0:) = 7", "(1:2) [7.0, 7.0]"),
    )
    assert numpy.load(tmp_path / "field.npy").tolist() == [[10, 20], [11, 21], [12, 22]]


def test_names_conditions_and_watches(sonde):
    sonde.start(
        GRID, "-b", "FILL", "-b", "@smooth if i .eq. 1 .and. a(i, 1) /= 0", "main.py"
    ).check(
        stop("grid::fill"),
        ("break @inner if nothing > 1", error("nothing")),
        ("continue", "grid::smooth @smooth"),
        (
            "locals",
            variables(
                name="'hello'", extra="<not present>", a="(0:1, 1:2) [[10.5, 20.0], [12.0, 22.0]]"
            ),
        ),
        ("watch a(i, 1)", ok),
        ("continue", stop(reason="watch", description="from 12 to 12.5")),
        ("delete", ok),
        ("break inner", ok),
        ("continue", "@inner"),
        ("print n + grid::calls + v(1)", "10.0"),
        ("break @region if i == 3", ok),
        ("continue", "@region"),
        ("print b(:, 2) + v(i - 2) + n", "(1:3) [10.0, 11.0, 12.0]"),
        ("py len(c)", "3"),
        ("continue", exits(0)),
    )


def test_a_failed_check_and_an_error_stop_stop_on_their_lines(sonde):
    debugger = sonde.batch(GRID, "main.py", "4", commands=["print k + total"])
    debugger.check(
        stop(
            frames=["outer @outer", "python <module> @call"],
            reason="runtime-error",
            description="Index '4' of dimension 1 of array 'w' above upper bound of 3",
        )
    )
    assert (debugger.values, debugger.status) == (["8"], 2)
    sonde.batch(GRID, "main.py", "0").check(stop("@stop", description="ERROR STOP no rows"))


def test_sonde_build_takes_gfortran_and_looks_at_what_it_made(tmp_path):
    (tmp_path / "m.f90").write_text("subroutine m()\nend\n")
    script = "gfortran -O2 -shared m.f90 -o good.so && /usr/bin/gfortran -shared m.f90 -o bare.so"
    done = subprocess.run(
        [SONDE, "build", "--", "sh", "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert re.search(
        r"debug build is in:\n.*good.so\n.*no debug information.*\n.*bare.so", done.stderr
    )


F2PY = Program(
    {
        "scale.f90": """
            subroutine scale(x, n, m)
              integer, intent(in) :: n, m
              real(8), intent(inout) :: x(n, m)
              x = x * 2  ! @double
            end subroutine
        """,
        "main.py": """
            import numpy, scaling
            x = numpy.asfortranarray([[1.0, 2, 3], [4, 5, 6]])
            scaling.scale(x)  # @call
        """,
    },
    command(
        "sh", "-c", "sonde build -G scale.f90 -- $PYTHON -m numpy.f2py -c scale.f90 -m scaling"
    ),
)


@pytest.mark.slow
def test_a_step_goes_through_f2pys_wrapper(sonde):
    sonde.start(F2PY, "-b", "@call", "main.py").check(
        "@call",
        ("step", stop(frames=["scale", "python <module> @call"])),
        ("until @@double", "@double"),
        ("print x", "(1:2, 1:3) [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]"),
    )
