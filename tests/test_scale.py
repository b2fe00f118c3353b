"""Memory, disk and a cluster are three ways to take the same sums."""

import gzip
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet
import pytest
from distributed import Client
from support import (
    COMMAND,
    EXAMPLES,
    fit,
    make_data,
    mlfit,
    numbers_in,
    process,
    refusal,
    write,
    write_libsvm,
    write_xy,
)

from mlfit.errors import DataError
from mlfit.execution.budget import Budget
from mlfit.execution.cluster import connect
from mlfit.execution.local import LocalSource
from mlfit.execution.threads import Threads

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets resource limits")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def real_cluster(folder):
    """A scheduler and two workers, each a process of its own, on loopback."""
    port = free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    with ExitStack() as stack:
        children = []
        for arguments in (["scheduler", "--port", str(port)], worker, worker):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            children.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder)))
            stack.callback(children[-1].kill)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, children[1:]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with real_cluster(tmp_path_factory.mktemp("cluster")) as (address, _):
        yield address


@pytest.fixture(params=["memory", "disk", "cluster"])
def source(request, monkeypatch):
    parts = [np.arange(start, start + 3.0) for start in range(0, 60, 3)]
    if request.param == "cluster":
        with connect(request.getfixturevalue("address"), 0) as cluster:
            yield cluster.load([partial(list, [part]) for part in parts])
        return
    if request.param == "disk":
        monkeypatch.setattr(Budget, "hold", lambda self, nbytes: False)
    source = LocalSource([part.copy for part in parts], Threads(3), Budget())
    assert source.spilled == (20 if request.param == "disk" else 0)
    yield source


class TestEverySource:
    def test_sums_numbers_arrays_and_tuples(self, source):
        count, totals = source.sum(lambda part: (len(part), part * 1))
        assert (len(source), count, totals.tolist()) == (20, 60, [570, 590, 610])

    def test_maps_in_order_and_leaves_the_original(self, source):
        mapped = source.map(lambda part: part * 2).map_indexed(lambda index, part: part - 6 * index)
        assert mapped.stored().collect(lambda part: part.tolist()) == [[0, 2, 4]] * 20
        assert source.collect(lambda part: part[0]) == list(range(0, 60, 3))

    def test_joins_neighbours(self, source):
        joined = source.stored(release=True, group=5, join=np.concatenate)
        assert len(joined) == 4
        assert np.concatenate(joined.collect(np.array)).tolist() == list(range(60))

    def test_passes_an_error_on(self, source):
        def complain(part):
            raise DataError("no good")

        with pytest.raises(DataError, match="no good"):
            source.sum(complain)


def write_inputs():
    x, y = make_data(0, "logistic", rows=3000, units=False)
    random = np.random.default_rng(0)
    write_libsvm("t.svm", x * (random.random(x.shape) < 0.3), y)
    x[::50, 0] = np.nan
    write_xy("t.csv", x, y, pet=random.choice(["ant", "bee", "two\nlines"], len(y)), w=random.integers(3, size=len(y)))
    write("t.csv.gz", gzip.compress(Path("t.csv").read_bytes()))


@pytest.mark.parametrize(
    "line",
    [
        "fit-logistic t.csv --weights w --holdout 0.2",
        "fit-linear t.csv t.csv.gz --test t.csv --missing mean --degree 2",
        "fit-logistic t.csv --target pet --l1 1,10 --cv 2",
        "fit-logistic t.svm --l2 1 --method sgd",
        f"fit-linear t.svm --loss {EXAMPLES}/losses.py:poisson",
    ],
)
def test_the_same_answer_from_every_source(address, monkeypatch, request, line):
    write_inputs()
    expected, on_cluster = fit(line), fit(f"{line} --cluster {address}")
    request.getfixturevalue("tiny_pieces")
    monkeypatch.setattr(Budget, "hold", lambda self, nbytes: False)
    assert (expected["workers"], on_cluster["workers"]) == (None, 2)
    for result in (on_cluster, fit(line)):
        assert numbers_in(result["theta"]) == pytest.approx(numbers_in(expected["theta"]), rel=1e-9)
        for rows in ("train", "test", "cv"):
            assert numbers_in(result[rows]) == pytest.approx(numbers_in(expected[rows]), rel=1e-9)


def test_a_worker_names_the_line_of_a_fault(address):
    write("t.csv", "x,y\n" + "1,2\n3,5\n" * 9000 + "1,2,3\n")
    assert "t.csv, line 18002" in refusal(f"fit-linear t.csv --cluster {address}")


def test_a_lost_worker_changes_nothing(tmp_path):
    write_inputs()
    line = "fit-logistic t.csv --method gd --learning-rate 0.01 --max-iter 40 --json"
    with real_cluster(tmp_path) as (address, workers):
        arguments = [*COMMAND, *line.split(), "--verbose", "--cluster", address]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
            next(logged for logged in child.stderr if logged.split()[:2] == ["gd", "5"])
            workers[0].kill()
            result = json.loads(child.stdout.read())
    assert result["workers"] == 1
    assert result["theta"] == pytest.approx(fit(line)["theta"], rel=1e-9)


def test_a_local_cluster():
    write_inputs()
    outcome = process("fit-logistic t.svm --cluster local --threads 2 --json")
    assert outcome.stderr == ""
    assert outcome.json["theta"] == pytest.approx(fit("fit-logistic t.svm")["theta"], rel=1e-9)


@linux_only
def test_a_local_cluster_listens_on_loopback_alone():
    write_inputs()
    line = "fit-logistic t.svm --cluster local --threads 2 --method gd --learning-rate 1e-6 --max-iter 99999 --verbose"
    with subprocess.Popen([*COMMAND, *line.split()], stderr=subprocess.PIPE) as child:
        child.stderr.readline()
        family = [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]
        hosts = {each.laddr.ip for member in family for each in member.net_connections() if each.status == "LISTEN"}
        child.send_signal(signal.SIGINT)
        assert b"Traceback" not in child.stderr.read()
    assert (hosts, child.returncode) == ({"127.0.0.1"}, 130)


def test_cluster_faults(address, monkeypatch):
    write_inputs()
    assert "no Dask scheduler" in refusal(f"fit-logistic t.csv --cluster tcp://127.0.0.1:{free_port()}")
    with monkeypatch.context() as patch:
        patch.setattr("mlfit.__version__", "9.9")
        assert "Install mlfit 9.9" in refusal(f"fit-logistic t.csv --cluster {address}")
    monkeypatch.setattr("os.path.getsize", lambda path: 1)  # as if the workers had another file of that name
    assert "a worker cannot see this file" in refusal(f"fit-logistic t.csv --cluster {address}")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """About 300 MB once it is parsed."""
    path = tmp_path_factory.mktemp("large") / "large.csv"
    x, y = make_data(0, "logistic", rows=1000, columns=30, units=False)
    write_xy(path, x.round().astype(int), y, pet=["ant", "bee"] * 500)
    header, _, rows = path.read_bytes().partition(b"\n")
    path.with_name("small.csv").write_bytes(header + b"\n" + rows)
    path.write_bytes(header + b"\n" + rows * 1200)
    return path


@linux_only
@pytest.mark.parametrize("options", ["", "--holdout 0.1 --cv 2"])
def test_the_budget_bounds_the_whole_process(large, options):
    # A go-between, because a child's peak starts from its parent's.
    report = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); print(r.getrusage(-1)[2], file=sys.stderr)"
    )
    line = f"fit-logistic - --memory 200MB --l2 1200 --json {options}"
    with large.open("rb") as file:
        done = subprocess.run([sys.executable, "-c", report, *COMMAND, *line.split()], stdin=file, capture_output=True)
    assert int(done.stderr) * 1024 <= 200e6
    expected = fit(f"fit-logistic {large.with_name('small.csv')} --l2 1")["cost"]
    assert json.loads(done.stdout)["cost"] == pytest.approx(expected, rel=1e-2 if options else 1e-9)


@linux_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_spill_is_private_and_goes_with_the_process(large, tmp_path, number):
    line = f"fit-logistic {large} --memory 200MB --method gd --learning-rate 1e-9 --max-iter 99999 --verbose"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, *line.split()], stderr=subprocess.PIPE, env=environment) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGSTOP)
        os.waitpid(child.pid, os.WUNTRACED)
        files = [file.stat() for file in Path(f"/proc/{child.pid}/fd").iterdir() if str(tmp_path) in os.readlink(file)]
        child.send_signal(number)
        child.send_signal(signal.SIGCONT)
        child.stderr.read()
    assert files
    assert all(file.st_mode & 0o077 == 0 for file in files)
    assert (child.returncode, os.listdir(tmp_path)) == (128 + number, [])


def process_under_a_limit(line, limit, nbytes):
    import resource

    return process(line, preexec_fn=partial(resource.setrlimit, getattr(resource, limit), (nbytes, nbytes)))


def test_an_interrupt_that_breaks_a_lock(monkeypatch):
    def interrupted(*_, **__):
        try:
            raise KeyboardInterrupt
        finally:
            threading.Lock().release()

    monkeypatch.setattr("mlfit.fitting.fit.fit", interrupted)
    assert mlfit("fit-linear t.csv", status=130).stderr == ""


@linux_only
def test_a_full_disk(large):
    outcome = process_under_a_limit(f"fit-logistic {large} --memory 200MB", "RLIMIT_FSIZE", 10**7)
    assert outcome.status == 1
    assert "TMPDIR" in outcome.stderr


@linux_only
def test_a_limit_is_refused_before_anything_is_allocated(large):
    outcome = process_under_a_limit(f"fit-logistic {large} --degree 9", "RLIMIT_AS", 10**9)
    assert outcome.status == 2
    assert "--degree" in outcome.stderr


def test_a_budget_too_small_for_the_model():
    write(
        "t.svm", "".join(f"{row % 2} {' '.join(f'{row * 1000 + at}:1' for at in range(1000))}\n" for row in range(500))
    )
    assert "Raise --memory" in refusal("fit-logistic t.svm --l2 1 --memory 200MB", status=2)


def test_a_budget_too_small_for_parquets_buffers():
    columns = {f"x{index}": np.random.default_rng(index).random(100_000) for index in range(40)}
    pyarrow.parquet.write_table(pyarrow.table(columns), "t.parquet")
    assert "Reading t.parquet needs" in refusal("fit-linear t.parquet --memory 200MB", status=2)
