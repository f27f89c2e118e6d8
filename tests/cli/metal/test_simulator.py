"""How the simulator runs a kernel, and how it words what it finds."""

import numpy as np
import pytest
from conftest import HERE, iron, marked_line, records

pytestmark = pytest.mark.usefixtures("sim")

SOURCE = HERE / "metal" / "behaviour.metal"


def launch(folder, kernel, groups, threads, flags="", **variables):
    grid = ["--groups", groups, "--group-size", threads]
    return iron(folder, "run", SOURCE, kernel, *grid, *flags.split(), **variables)


def output(folder, *arguments, **variables):
    kernel, groups, threads, flags = arguments
    done = launch(folder, kernel, groups, threads, f"{flags} --save out=out.npy", **variables)
    return np.load(folder / "out.npy").tolist(), done.stderr


def test_lanes_of_different_turns_never_meet_and_all_reconverge(tmp_path, where):
    got = output(tmp_path, "turns", 1, 32, f"--buffer out=zeros:u32:32 --device {where}")
    assert got == ([3232, 3232, 32081632, 321632] * 8, "")


def test_what_cpp_leaves_undefined_has_a_value(tmp_path, where):
    flags = f"--buffer x=i32:0,{-(2**31)} --buffer out=zeros:i32:7 --device {where}"
    flags += " --allow undefined-result"
    assert output(tmp_path, "edges", 1, 1, flags) == ([2, 0, -(2**31), 0, 2**31 - 1, 0, 32], "")


def test_atomics_give_one_result_on_any_number_of_cores_and_a_seed_gives_another(tmp_path):
    flags = "--buffer next=u32:0 --buffer out=zeros:u32:12800"
    for cores in (1, 4):
        got, _ = output(tmp_path, "tickets", 200, 64, flags, OMP_NUM_THREADS=cores)
        assert got == list(range(12800))
    shuffled = [
        output(tmp_path, "tickets", 200, 64, f"{flags} --seed {seed}", OMP_NUM_THREADS=cores)[0]
        for seed, cores in ((5, 1), (5, 4), (6, 4))
    ]
    assert shuffled[0] == shuffled[1] != shuffled[2]
    assert sorted(shuffled[0]) == list(range(12800)) != shuffled[0]


def test_groups_that_race_give_one_result_and_one_report(tmp_path):
    flags = "--buffer out=zeros:u32:5001"
    runs = [output(tmp_path, "relay", 5000, 1, flags, OMP_NUM_THREADS=n) for n in (1, 4, 4, 4)]
    assert runs == [runs[0]] * 4
    assert runs[0][0] == list(range(5001))
    assert "[data-race, 4999 times]" in runs[0][1]


@pytest.mark.parametrize("device", ["sim", "cpu"])
def test_an_endless_loop_times_out_at_its_line(tmp_path, device):
    flags = f"--buffer 0=u32:0 --timeout 0.2 --device {device}"
    done = launch(tmp_path, "endless", 8, 4, flags)
    assert done.returncode == 1
    assert f"behaviour.metal:{marked_line('ENDLESS', SOURCE)}: timed out" in done.stderr
    assert "timed out" in launch(tmp_path, "deadlock", 8, 64, flags).stderr


def test_logs_come_in_order_and_the_first_failed_assertion_ends_the_launch(tmp_path):
    done = launch(tmp_path, "talkative", 64, 1, OMP_NUM_THREADS=4)
    assert done.returncode == 1
    assert done.stderr.splitlines()[:4] == [f"{i}:  0.50 -1,2 0xff 100% %s" for i in range(4)]
    assert "4:  0.50" not in done.stderr
    where = f"behaviour.metal:{marked_line('ASSERTS', SOURCE)}"
    assert f"{where}: `i < 3` is false (in talkative, at program_id 3, 0, 0)" in done.stderr


def test_a_finding_names_the_element_the_thread_both_sides_and_the_call(tmp_path):
    flags = "--buffer out=zeros:f32:32 --allow uninitialized-read"
    race, outside = records(launch(tmp_path, "described", 1, "8,4", f"{flags} --json"), "finding")
    reads, writes = marked_line("NEIGHBOUR", SOURCE), marked_line("TILE", SOURCE)
    assert (race["line"], race["other_line"], race["count"]) == (writes, reads, 24)
    assert race["message"] == (
        "thread (0, 1) of group 0 writes tile[1][0], which races with thread (0, 0) of group 0"
    )
    assert (outside["line"], outside["count"]) == (reads, 8)
    assert outside["message"] == (
        "thread (0, 3) of group 0 reads tile[4][0], and tile has 4 x 8 elements (128 bytes)"
    )
    shown = launch(tmp_path, "described", 1, "8,4", flags).stderr
    assert f"{reads:5} |   return tile[p.y + 1][p.x];  // NEIGHBOUR\n      |          ^" in shown
    assert f"behaviour.metal:{marked_line('CALLS', SOURCE)}:24: note: in this call" in shown


def test_a_misaligned_vector_still_works(tmp_path):
    flags = "--buffer out=f32:0,0,0,0,0,0,1,2,3,4"
    for device in ("sim", "cpu"):
        got, _ = output(tmp_path, "off_alignment", 1, 1, f"{flags} --device {device}")
        assert got == [0, 0, 2, 4, 6, 8, 1, 2, 3, 4]


def test_an_access_counts_once_however_many_bytes_race(tmp_path):
    done = launch(tmp_path, "word_of_bytes", 1, 2, "--buffer out=zeros:u8:4 --json")
    assert [race["count"] for race in records(done, "finding")] == [1]


def test_lanes_leave_a_loop_by_turns_and_meet_after_it(tmp_path, where):
    got = output(tmp_path, "exits", 1, 32, f"--buffer out=zeros:u32:128 --device {where}")
    assert got == ([8, 16, 4, 32] * 32, "")


def test_a_large_group_in_step_times_out_too(tmp_path):
    done = launch(tmp_path, "endless_in_step", 1, 1024, "--buffer 0=u32:0 --timeout 0.2")
    assert (done.returncode, "timed out" in done.stderr) == (1, True)


@pytest.mark.parametrize(("other", "same"), [("@x", 1), ("u32:5", 0)])
def test_pointers_to_one_buffer_are_equal(tmp_path, other, same):
    flags = f"--buffer x=u32:5 --buffer other={other} --buffer out=u32:9"
    assert output(tmp_path, "same_buffer", 1, 1, flags) == ([same], "")
