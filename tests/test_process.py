"""The command among its neighbours: descriptors, signals, wildcards and control groups."""

import errno
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, mlfit, write

from mlfit.cli.main import run
from mlfit.cli.options import expand_wildcards
from mlfit.errors import DataError
from mlfit.execution.budget import MB, Budget
from mlfit.output import RawOutput, replacing, same_destination_key

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell, links or signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc or /dev/full")


@pytest.fixture
def model():
    write("t.csv", "x,y\n1,2\n2,4.5\n3,5.5\n4,8\n")
    mlfit("fit-linear t.csv --save m.json")


def shell(script):
    script = script.replace("mlfit", shlex.join(COMMAND))
    done = subprocess.run(script, shell=True, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    return done


@linux_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/3", "/proc/self/fd/3", "/proc/thread-self/fd/1", "sub/link"])
def test_a_descriptor_is_written_where_the_shell_left_it(model, name):
    os.mkdir("sub")
    os.symlink("/dev/fd", "descriptors")
    os.symlink("../descriptors/3", "sub/link")
    shell(f"{{ echo before; mlfit predict m.json t.csv --output {name} 3>&1; echo after; }} > all")
    assert Path("all").read_text() == f"before\n{mlfit('predict m.json t.csv').stdout}after\n"


@linux_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/proc/$$/fd/1"])
def test_appending_through_a_descriptor(model, name):
    shell(f"echo kept > all; exec >> all; mlfit predict m.json t.csv --output {name}; echo after")
    assert Path("all").read_text() == f"kept\n{mlfit('predict m.json t.csv').stdout}after\n"


@posix_only
def test_destinations():
    os.symlink("new", "link")
    assert same_destination_key("link") == same_destination_key("./new") != same_destination_key("other")
    with replacing("link") as stream:
        stream.write(b"through")
    assert (Path("new").read_text(), os.readlink("link")) == ("through", "new")
    with pytest.raises(DataError, match="/dev/fd/987: cannot write it"):
        same_destination_key("/dev/fd/987")


@posix_only
@pytest.mark.parametrize("path", ["a", "a/file"])
def test_a_loop_of_links(path):
    os.symlink("a", "b")
    os.symlink("b", "a")
    with pytest.raises(DataError, match="links form a loop"):
        same_destination_key(path)
    with pytest.raises(DataError, match="links form a loop"), replacing(path):
        pass


@linux_only
@pytest.mark.parametrize("redirection", [">&-", "> /dev/full"])
@pytest.mark.parametrize(
    "line", ["fit-linear t.csv --save new", "fit-linear t.csv --json", "predict m.json t.csv", "-h"]
)
def test_a_result_that_cannot_be_written_is_an_error(model, line, redirection):
    done = shell(f"mlfit {line} {redirection}")
    assert (done.returncode, done.stderr.count("\n"), os.path.exists("new")) == (1, 1, False)
    assert "standard output: cannot write it" in done.stderr


@posix_only
def test_closed_streams_that_are_not_needed(model):
    assert shell("mlfit fit-linear t.csv --quiet --save new <&- >&- 2>&-").returncode == 0
    assert shell("mlfit predict new t.csv --output p.csv <&- >&- 2>&-").returncode == 0
    assert Path("p.csv").read_text() == mlfit("predict m.json t.csv").stdout


@linux_only
@pytest.mark.parametrize("redirection", ["2>&-", "2> /dev/full"])
def test_a_message_that_cannot_be_written_changes_nothing(model, redirection):
    done = shell(f"mlfit fit-linear t.csv --l2 x {redirection}")
    assert (done.returncode, done.stdout) == (2, "")
    done = shell(f"mlfit predict m.json t.csv {redirection}")
    assert (done.returncode, done.stdout) == (0, mlfit("predict m.json t.csv").stdout)


def test_a_closed_pipe_as_windows_reports_it(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    reading, writing = os.pipe()
    os.close(reading)
    with RawOutput(writing, "w") as pipe, RawOutput("file", "w") as file, monkeypatch.context() as patch:
        patch.setattr(os, "write", refuse)
        with pytest.raises(BrokenPipeError):
            pipe.write(b"x")
        with pytest.raises(OSError, match="Invalid argument"):
            file.write(b"x")


def test_wildcards_are_expanded_on_windows_alone(monkeypatch):
    for name in ("b.csv", "a.csv", "a1.txt", "a[1].txt"):
        write(name, "")
    patterns = ("*.csv", "a[1].txt", "none*", "-")
    monkeypatch.setattr(sys, "platform", "linux")
    assert expand_wildcards(patterns) == patterns
    monkeypatch.setattr(sys, "platform", "win32")
    assert expand_wildcards(patterns) == ("a.csv", "b.csv", "a[1].txt", "none*", "-")


def test_click_expands_no_other_argument(monkeypatch, capsys):
    write("fit-linear", "")
    monkeypatch.setattr(sys, "argv", ["mlfit", "fit-l*", "--help"])
    monkeypatch.setattr("click.core.os", type("Windows", (), {**vars(os), "name": "nt"}))
    assert run() == 2
    assert "fit-l*" in capsys.readouterr().err


INTERRUPTING = """
import signal, sys, time

def plainly():
    signal.raise_signal({number})

def as_another_error():
    try:
        plainly()
    except BaseException:
        raise ImportError from None

def in_a_finaliser():
    type("Doomed", (), dict(__del__=lambda self: plainly()))()
    for _ in range(3000):
        time.sleep(0.01)

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            sys.meta_path.remove(self)
            {how}()

sys.meta_path.insert(0, Finder())
from mlfit.cli.main import main
main()
"""


@posix_only
@pytest.mark.parametrize(
    ("module", "how", "number"),
    [
        ("mlfit.cli.signals", "plainly", signal.SIGINT),
        ("click", "plainly", signal.SIGINT),
        ("numpy", "as_another_error", signal.SIGINT),
        ("numpy", "as_another_error", signal.SIGTERM),
        ("numpy", "in_a_finaliser", signal.SIGINT),
    ],
)
def test_a_signal_during_start_up(model, module, how, number):
    program = INTERRUPTING.format(module=module, how=how, number=int(number))
    done = subprocess.run([sys.executable, "-c", program, "fit-linear", "t.csv"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.strip()) == (128 + number, "", "")


@pytest.fixture
def budget_in(monkeypatch, tmp_path):
    """The default budget on a machine with 8 cores and 64 GB free, whose control groups are folders here."""
    monkeypatch.setattr("mlfit.execution.cgroups._PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 64_000 * MB}))

    def budget(membership, mounts, files):
        write("cgroup", membership)
        lines = (f"30 20 0:26 {root} {folder} rw shared:4 - {kind}\n" for root, folder, kind in mounts)
        write("mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + "".join(lines))
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            write(name, f"{content}\n")
        made = Budget()
        return made.total / MB, made.threads

    return budget


V2 = [("/", r"v\0402", "cgroup2 cgroup2 rw")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"v 2/job/step/memory.max": "max", "v 2/job/step/cpu.max": "max 100000"}, (51_200, 8)),
        ({"v 2/job/step/memory.max": 1000 * MB, "v 2/job/step/cpu.max": "250000 100000"}, (800, 3)),
        ({"v 2/job/step/memory.max": 9000 * MB, "v 2/job/memory.high": 2000 * MB, "v 2/cpu.max": "1 10"}, (1600, 1)),
        ({"v 2/job/memory.max": 2000 * MB, "v 2/job/memory.stat": f"anon {1000 * MB}\nfile {900 * MB}"}, (800, 8)),
        ({"v 2/other/memory.max": 1000 * MB}, (51_200, 8)),
    ],
)
def test_control_groups_of_version_2(budget_in, files, expected):
    assert budget_in("0::/job/step\n", V2, files) == expected


def test_control_groups_of_version_1(budget_in):
    membership = "5:cpuset:/pinned\n4:memory:/slurm/job/step\n3:cpu,cpuacct:/user\n0::/\n"
    mounts = [("/", "memory", "cgroup cgroup rw,memory"), ("/", "cpu", "cgroup cgroup rw,cpu,cpuacct"), *V2]
    files = {
        "memory/slurm/job/step/memory.limit_in_bytes": 2**63 - 4096,
        "memory/slurm/job/memory.limit_in_bytes": 3000 * MB,
        "memory/slurm/job/memory.stat": f"rss 0\ntotal_rss {500 * MB}\ntotal_shmem {500 * MB}\ntotal_cache {2000 * MB}",
        "cpu/cpu.cfs_quota_us": -1,
        "cpu/cpu.cfs_period_us": 100_000,
        "cpu/user/cpu.cfs_quota_us": 200_000,
        "cpu/user/cpu.cfs_period_us": 100_000,
        "cpu/pinned/cpu.cfs_quota_us": 1,
        "cpu/pinned/cpu.cfs_period_us": 100_000,
    }
    assert budget_in(membership, mounts, files) == (1600, 2)


def test_a_container_that_mounts_only_its_own_group(budget_in):
    mounts = [("/docker/a", "own", "cgroup cgroup rw,memory"), ("/docker/b", "other", "cgroup cgroup rw,memory")]
    files = {"own/memory.limit_in_bytes": 1000 * MB, "other/memory.limit_in_bytes": 500 * MB}
    assert budget_in("4:memory:/docker/a\n", mounts, files) == (800, 8)
