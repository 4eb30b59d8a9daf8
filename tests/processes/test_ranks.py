"""Ranks under mpirun and torchrun, in one view."""

import json
import os
import re
import signal
import subprocess

import pytest
from harness import ROOT, Program, error, exits, ok, stop
from harness.pythons import installed
from jobs import JOB, answers, mpirun, sim
from troubled import eventually

EXAMPLE = Program(ROOT / "examples/data_parallel")


def stopped(*groups):
    rows = [{"ranks": ranks, "place": re.compile(JOB.expand(at) + "$")} for ranks, at in groups]
    return {"event": "stops", "groups": rows}


def test_all_ranks_step_and_answer_together(sonde):
    run = sonde.start(JOB, "-b", "@share", *mpirun(3), *sim()).check(
        "@share",
        ("all wait", stopped(("0-2", "@share"))),
        ("all next", stopped(("0-2", "@scale"))),
        ("all print share", answers(r0_1="1", r2="10")),
        ("rank 0,2 py rank", answers(r0="0", r2="2")),
        ("all print 1 // rank", {"groups": [{"error": re.compile("ZeroDivision")}, {}, {}]}),
        ("rank 1", stop("@scale", rank=1)),
        ("rank 0-1 set share = 2", ok),
        ("all step", stopped(("0-2", "@native"))),
        ("all print share", answers(r0_1="2", r2="10")),
        ("all locals", answers(r0_1="share = 2\n", r2="share = 10\n")),
        ("all continue", exits(0)),
    )
    assert run.stdout == "total 28\n"


def test_a_breakpoint_is_limited_to_ranks(sonde):
    run = sonde.start(
        JOB, "-b", "@native rank 1", "-b", "@reduced rank 0 if total", *mpirun(2), *sim()
    )
    run.check(
        stop("@native", rank=1),
        ("all print share", {"groups": [{"ranks": "0", "error": "running"}, {"value": "10"}]}),
        ("continue", stop("@reduced", rank=0)),
        ("continue", exits(0)),
    )
    assert len(run.stops) == 2


def test_the_tree_names_the_rank_that_keeps_the_others_waiting(sonde):
    run = sonde.start(JOB, "-b", "@load", *mpirun(3), *sim("straggle")).check(stop("@load", rank=2))
    wanted = JOB.expand(r"ranks 0-1 wait in MPI_\w+ at @reduce ; rank 2 is in load_batch at @load")
    # The others may not have come that far yet.
    while True:
        run.check(("all interrupt", ok))
        (tree,) = run.send("all bt")
        if re.fullmatch(wanted.replace(" ;", ";"), tree["message"]):
            break
        assert len(run.named("tree")) < 20, repr(run)
        run.check(("rank 0-1 continue", ok))
    assert tree["kind"] == "straggler"
    mains = [
        (each["ranks"], each["caller"]) for each in tree["nodes"] if each["function"] == "main"
    ]
    assert mains == [("0-1", 0), ("2", 0)]
    assert run.finish() == 0


def test_wrong_commands_for_ranks_say_why(sonde):
    sonde.start(JOB, "-b", "@share", *mpirun(2), *sim()).check(
        "@share",
        ("rank 7", error("The job now has ranks 0-1")),
        ("rank 1-0 print rank", error("not a set of ranks")),
        ("rank 0-1", error("several ranks need a command")),
        ("all", error("needs a command")),
        ("all break 3", error("after the location")),
        ("all next 2", error("one step at a time")),
        ("break @reduce rank x", error("not a set of ranks")),
        ("all wait", ok),
        ("all continue", exits(0)),
    )


def test_the_others_stay_usable_when_a_rank_dies(sonde):
    script = "for r in 0 1; do PMI_RANK=$r python3 main.py & done; wait"
    program = Program(
        {"main.py": "import os\nrank = os.environ['PMI_RANK']\nprint(rank)  # @print\n"}
    )
    run = sonde.start(program, "-b", "@print", "sh", "-c", script)
    run.check("@print")
    # The shell's child is listed from its fork, but is a rank only once it has started Python.
    eventually(lambda: sum("rank" in each for each in run.send("processes")[-1]["processes"]) == 2)
    run.check(("all wait", ok), ("rank 0", ok))
    os.kill(run.stops[-1]["pid"], signal.SIGKILL)
    run.check(stop("@print", rank=1), ("all print rank", answers(r1="'1'")), ("continue", exits(0)))
    assert run.stdout == "1\n"


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"OMPI_COMM_WORLD_RANK": 3}, 3),
        ({"SLURM_PROCID": 4, "SLURM_STEP_ID": 0}, 4),
        ({"SLURM_PROCID": 4, "SLURM_STEP_ID": 0, "RANK": 9, "WORLD_SIZE": 16}, 9),
        ({"RANK": 9}, None),
        ({"PMI_RANK": "-1"}, None),
    ],
)
def test_a_rank_is_named_by_its_environment_and_its_children_belong_to_it(sonde, variables, rank):
    program = Program(
        {"main.py": "import os\nif os.fork() == 0:\n    pass  # @child\nelse:\n    os.wait()\n"}
    )
    run = sonde.batch(program, "-b", "@child", "main.py", commands=["processes"], env=variables)
    listed = run.named("processes")[0]["processes"]
    assert [(each.get("rank"), each.get("in_rank")) for each in listed] == [
        (rank, None),
        (None, rank),
    ]


def test_ctrl_c_under_torchrun_finds_the_mismatch_in_the_example(sonde):
    torchrun = [
        installed("torch", "torchrun"),
        "--nproc-per-node",
        "2",
        "--master-addr",
        "127.0.0.1",
    ]
    first = EXAMPLE.line_with("train.py", "weight = train(")
    run = sonde.start(EXAMPLE, "-b", first, *torchrun, "train.py", env={"GLOO_SOCKET_IFNAME": "lo"})
    run.check(first, ("all wait", ok), ("all print rank", answers(r0="0", r1="1")))
    ranks = [each.get("rank", -1) for each in run.send("processes")[-1]["processes"]]
    assert sorted(ranks) == [-1, 0, 1]
    run.check(("all continue &", ok))
    run.wait_for_output("rank 0 has trained")
    while True:
        run.process.send_signal(signal.SIGINT)
        run.check(stop(reason="pause"))
        (tree,) = run.send("all bt")
        if tree["kind"] == "mismatch":
            break
        assert len(run.named("tree")) < 20, repr(run)
        run.check(("all continue &", ok))
    assert sorted(tree["message"].split("; ")) == [
        f"rank 0 waits in barrier at {EXAMPLE.line_with('train.py', 'dist.barrier()')}",
        f"rank 1 waits in all_reduce at {EXAMPLE.line_with('train.py', 'dist.all_reduce(')}",
    ]
    assert run.finish() == 0


def test_dump_finds_the_straggler_of_a_job_that_runs_alone(sonde):
    words = [*mpirun(2), *sim("straggle")]
    with subprocess.Popen(words, stdout=subprocess.PIPE, **sonde._options(JOB)) as job:
        try:
            assert job.stdout.readline().startswith(b"loading")
            place = JOB.expand("@load")
            # Rank 0 may not have come that far yet.
            for _ in range(20):
                done = sonde.plain(JOB, "dump", "--tree", "--json", job.pid)
                lines = [json.loads(line) for line in done.stdout.splitlines()]
                found = [each for each in lines[0]["diagnosis"] if each["kind"] == "straggler"]
                if found and "rank 0 waits" in found[0]["message"]:
                    break
            assert found[0]["message"].endswith(f"; rank 1 is in load_batch at {place}")
            assert sorted(each["rank"] for each in lines if "rank" in each) == [0, 1]
            text = sonde.plain(JOB, "dump", "--tree", job.pid).stdout
            assert re.search(rf"\n  rank 1\n +python +main .*\n +python +load_batch +{place}", text)
        finally:
            job.terminate()


def test_hang_after_names_the_ranks(sonde):
    text = """
        import os, signal
        if os.environ["PMI_RANK"] == "2":
            signal.pause()  # @odd
        signal.pause()  # @usual
    """
    program = Program({"main.py": text})
    script = "for r in 0 1 2; do PMI_RANK=$r python3 main.py & done; wait"
    run = sonde.batch(program, "--hang-after", "1", "sh", "-c", script)
    said = program.expand("ranks 0-1 are in <module> at @usual ; rank 2 is in <module> at @odd")
    assert said.replace(" ;", ";") in run.stops[0]["description"]
    assert run.status == 124
