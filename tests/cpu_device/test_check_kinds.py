"""Each kind of check, on a bug and on its innocent twin, without Sonde."""

import signal

import pytest
from device_programs import CHECKING, HAZARDS, RACES

# The case, the marks of its two lines in either order, and part of the report.
RACY = [
    ("lanes", "@plain_sum", "@plain_sum", "race on global memory"),
    ("blocks", "@plain_sum", "@plain_sum", "by block (1,0,0) thread (0,0,0)"),
    ("variable", "@variable_sum", "@variable_sum", "of `counter` (4 bytes)"),
    ("volatile", "@volatile_sum", "@volatile_sum", "volatile does not make an update atomic"),
    ("unequal_writes", "@all_write", "@all_write", "write by thread (0,0,0)"),
    ("idle_write", "@idle_read", "@idle_write", "with no barrier between"),
    ("zero_in_kernel", "@add", "@zero", "with nothing to order the two blocks"),
    ("guard", "@guard", "@guarded", "race on global memory"),
    ("block_atomic", "@block_atomic", "@block_atomic", "atomic only within its block"),
    ("block_atomic_ref", "@block_atomic_ref", "@block_atomic_ref", "only within its block"),
    ("many_readers", "@many_write", "@many_read", "race on global memory"),
    ("same_half", "@half_read", "@half_write", "of 2 bytes at offset 0"),
    ("ballot", "@slot_write", "@slot_write", "race on shared memory"),
    ("shuffle", "@slot_write", "@slot_write", "race on shared memory"),
    ("half_warp", "@slot_read", "@slot_write", "race on shared memory"),
    ("no_fence", "@receive", "@message", "with nothing to order the two blocks"),
    ("narrow_fence", "@receive", "@message", "the fence between them covers only one block"),
    ("late_write", "@receive", "@late_message", "race on global memory"),
    ("lock_without_acquire", "@locked", "@locked", "no fence after the atomicCAS"),
    ("lock_without_release", "@locked", "@locked", "race on global memory"),
    ("first_without_acquire", "@careless", "@careless", "no fence after the atomicCAS"),
    ("first_narrow_acquire", "@careless", "@careless", "the lock covers only one block"),
    ("second_narrow_acquire", "@careless", "@careless", "the lock covers only one block"),
    ("last_block_unfenced", "@parts", "@part", "race on global memory"),
    ("one_grid_barrier", "@phase_read", "@phase_write", "race on global memory"),
]
RACE_FREE = [
    "equal_writes",
    "zero_in_one_block",
    "cas_loop",
    "block_atomic_alone",
    "own_half",
    "whole_warp",
    "device_fence",
    "block_fence",
    "lock",
    "block_lock",
    "claimed_slot",
    "last_block",
    "chain",
    "grid_barriers",
]

# The case, its kind, the guilty line, and parts of the report.
BUGS = [
    ("stream_kernels", "stream", "@twice", "from @second", "write at @fill", "from @first"),
    ("stream_wrong_wait", "stream", "@twice", "missing synchronisation"),
    ("stream_copy", "stream", "@copy", "by a copy in stream", "from @first"),
    ("stream_copy_first", "stream", "@twice", "write by a fill in stream", "from @memset"),
    ("stream_free", "stream", "@free", "by cudaFreeAsync", "from @first"),
    ("stream_host_read", "stream", "@host_read", "by the host", "from @first"),
    ("stream_pinned", "stream", "@pinned_read", "by the host", "from @download"),
    ("local_array", "bounds", "@local_array", "at offset 16 of local `sums` (16 bytes)"),
    ("local_matrix", "bounds", "@local_matrix", "at offset 24 of local `tile` (24 bytes)"),
    ("local_by_pointer", "bounds", "@clear", "at offset 20 of local `values` (20 bytes)"),
    ("unset_float", "uninitialised", "@accumulated", "local `sum`", "at @accumulate"),
    ("unset_double", "uninitialised", "@accumulated", "local `sum`"),
    ("unset_int", "uninitialised", "@accumulated", "local `sum`"),
    ("unset_long", "uninitialised", "@accumulated", "local `sum`"),
    ("one_path", "uninitialised", "@one_path", "thread (1,0,0)", "`best`", "decides a branch"),
    ("half_set", "uninitialised", "@half_set", "at offset 8 of local `values`"),
    ("used_int", "uninitialised", "@scanned", "thread (4,0,0)", "at @idle_lanes"),
    ("used_float", "uninitialised", "@scanned", "thread (4,0,0)", "at @idle_lanes"),
    ("histogram", "uninitialised", "@histogram", "shared `bins`"),
    ("unwritten_in_large", "uninitialised", "@twice", "at offset 49382712"),
    ("heap_pointer", "host-pointer", "@fill", "pageable memory"),
    ("stack_pointer", "host-pointer", "@fill", "pageable memory"),
    ("nested_pointer", "host-pointer", "@structure", "pageable memory"),
    ("too_many_threads", "launch", "@too_many_threads", "2048 threads, and the limit is 1024"),
    ("empty_grid", "launch", "@empty_grid", "gridDim.x is 0"),
    ("too_much_shared", "launch", "@too_much_shared", "65536 bytes", "the limit is 49152"),
]
INNOCENT = [
    "stream_event",
    "stream_host_event",
    "stream_default",
    "stream_callback",
    "stream_callback_wakes_host",
    "stream_interleaved",
    "locals_in_bounds",
    "careful_locals",
    "first_exchange",
    "registered",
    "own_memory",
    "leak",
]


def name_of(case):
    return case[0]


def hazard(sonde, name, kinds="1", **limits):
    env = {f"SONDE_CPU_CHECK_{key.upper()}": value for key, value in limits.items()}
    return sonde.alone(HAZARDS, "./hazards", name, env={"SONDE_CPU_CHECK": kinds, **env})


def assert_silent(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")


def the_report(done):
    (report,) = done.stderr.splitlines()
    assert done.returncode == -signal.SIGABRT
    return report


@pytest.mark.parametrize("seed", [0, 5])
@pytest.mark.parametrize("case", RACY, ids=name_of)
def test_a_race_names_both_lines(sonde, case, seed):
    name, one, other, text = case
    done = sonde.alone(RACES, "./races", name, env={**CHECKING, "SONDE_CPU_SEED": seed})
    report = the_report(done)
    assert all(f" at {RACES.expand(mark)}," in report for mark in (one, other)), report
    assert (text if seed == 0 else "race on") in report


@pytest.mark.parametrize("name", RACE_FREE)
def test_synchronised_code_has_no_race(sonde, name):
    for seed in range(4):
        assert_silent(sonde.alone(RACES, "./races", name, env={**CHECKING, "SONDE_CPU_SEED": seed}))


@pytest.mark.parametrize("case", BUGS, ids=name_of)
def test_a_bug_is_reported_by_its_own_kind_alone(sonde, case):
    name, kind, line, *parts = case
    for kinds in ("1", kind):
        report = the_report(hazard(sonde, name, kinds))
        assert report.startswith(HAZARDS.expand(line) + ": ")
        assert all(HAZARDS.expand(part) in report for part in parts), report
    if kind != "bounds":
        assert_silent(hazard(sonde, name, f"-{kind}"))


@pytest.mark.parametrize("name", INNOCENT)
def test_innocent_code_gets_no_report(sonde, name):
    assert_silent(hazard(sonde, name))


@pytest.mark.parametrize("name", ["unused_int", "unused_float"])
def test_an_unwritten_value_that_goes_unused_is_a_warning(sonde, name):
    done = hazard(sonde, name)
    (report,) = done.stderr.splitlines()
    assert report.startswith(HAZARDS.expand("@idle_lanes: warning: "))
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_a_refused_launch_is_told_without_a_check(sonde):
    done = hazard(sonde, "too_many_threads", "0")
    assert done.stderr.startswith(
        HAZARDS.expand("@too_many_threads: warning: the launch of kernel")
    )
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_leaks_are_reported_on_request(sonde):
    report = the_report(hazard(sonde, "leak", "all,leak"))
    assert HAZARDS.expand("leak: 120 bytes in 2 allocations from @allocate") in report
    assert_silent(hazard(sonde, "no_leak", "leak"))


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({"kernels": "local_*"}, "kernel local_array"),
        ({"launches": "4-"}, "kernel local_array"),
        ({"blocks": "2,7-9"}, "kernel fill, block (2,0,0)"),
    ],
)
def test_limits_choose_what_is_checked(sonde, limits, expected):
    assert expected in the_report(hazard(sonde, "two_faults", **limits))


@pytest.mark.parametrize("limits", [{"kernels": "fil"}, {"launches": "5-"}, {"blocks": "4"}])
def test_limits_that_choose_nothing_are_a_warning(sonde, limits):
    done = hazard(sonde, "heap_pointer", **limits)
    assert done.returncode == 0 and "left nothing to check" in done.stderr


@pytest.mark.parametrize(
    ("settings", "variable"),
    [({"kinds": "rase"}, "SONDE_CPU_CHECK "), ({"blocks": "3-1"}, "SONDE_CPU_CHECK_BLOCKS ")],
)
def test_a_malformed_setting_is_refused(sonde, settings, variable):
    done = hazard(sonde, "leak", **settings)
    assert (done.returncode, done.stdout) == (2, "") and variable in done.stderr


def test_memory_grows_with_what_is_touched(sonde):
    kibibytes = int(hazard(sonde, "untouched").stdout.split()[0])
    assert 0 < kibibytes < 64 * 1024, "of an allocation of 1 GiB"
