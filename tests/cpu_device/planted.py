"""Each bug in programs/bugs.cu: its name, guilty line, block, thread and description."""

FINDINGS = [
    (
        "write_past_end",
        "@write_past_end",
        390,
        160,
        "out of bounds: write of 4 bytes at offset 400000 of the allocation of 400000 bytes",
    ),
    (
        "read_before_start",
        "@read_before_start",
        0,
        0,
        "out of bounds: read of 4 bytes at offset -4",
    ),
    ("vector_past_end", "@vector_past_end", 0, 3, "at offset 48 of the allocation of 48 bytes"),
    ("structure_past_end", "@structure_past_end", 0, 3, "write of 80 bytes at offset 240"),
    ("atomic_past_end", "@atomic_past_end", 0, 1, "out of bounds: atomic update of 4 bytes"),
    ("variable_past_end", "@variable_past_end", 0, 8, "at offset 32 of `table` (32 bytes)"),
    ("shared_past_end", "@shared_past_end", 0, 31, "at offset 256 of shared `first` (256 bytes)"),
    ("dynamic_past_end", "@dynamic_past_end", 0, 31, "of dynamic shared memory (62 bytes)"),
    ("use_after_free", "@copy", 0, 0, "use after free: read of 4 bytes"),
    ("unwritten", "@copy", 0, 8, "uninitialised memory: read of 4 bytes at offset 32"),
    ("shared_unwritten", "@shared_unwritten", 1, 22, "`tile` (128 bytes), which was never written"),
    (
        "missing_barrier",
        "@race_read",
        0,
        0,
        "at @race_read, and a write by thread (40,0,0) at @race_write",
    ),
    ("plain_sum", "@sum_plain", 0, 1, "and a write by thread (0,0,0) at @sum_atomic"),
    (
        "misaligned_vector",
        "@misaligned_vector",
        0,
        1,
        "misaligned address: read of 16 bytes at offset 8",
    ),
    ("misaligned_shared", "@misaligned_shared", 0, 0, "a type that must be aligned to 4 bytes"),
    ("narrow_mask", "@narrow_mask", 0, 16, "warp mask 0xffff leaves out lane 16"),
]

# Hardware lets these pass.
WARNINGS = [
    (
        "split_block",
        "@first_barrier",
        0,
        0,
        "thread (32,0,0) waits at the block's barrier at @second_barrier",
    ),
    ("skipped_barrier", "@skipped_barrier", 0, 0, "but thread (40,0,0) skipped it"),
]

# These need no check.
FAULTS = [
    (
        "split_warp",
        "@first_barrier",
        0,
        0,
        "thread (16,0,0) waits at the block's barrier at @second_barrier",
    ),
    (
        "wide_mask",
        "@wide_mask",
        0,
        0,
        "but thread (16,0,0) waits at the block's barrier at @after_mask",
    ),
    ("assert", "@assert", 70, 3, "Assertion `blockIdx.x < 70 || threadIdx.x < 3` failed"),
    ("trap", "@trap", 0, 2, "__trap() was called"),
]


def name_of(bug):
    return bug[0]
