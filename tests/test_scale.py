"""Memory, disk and a cluster are three ways to take the same sums."""

import gzip
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet
import pytest
from distributed import Client
from support import (
    COMMAND,
    EXAMPLES,
    fit,
    make_data,
    numbers_in,
    process,
    refusal,
    write,
    write_libsvm,
    write_xy,
)
from threadpoolctl import threadpool_info, threadpool_limits

from mlfit.dataset.tally import Tally
from mlfit.errors import DataError
from mlfit.execution.blas import one_blas_thread
from mlfit.execution.budget import Budget
from mlfit.execution.cluster import connect
from mlfit.execution.local import LocalSource
from mlfit.execution.source import total
from mlfit.execution.threads import Threads

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc or sets resource limits")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def real_cluster(folder, workers=2):
    """A scheduler and its workers, each a process of its own, on loopback."""
    port = free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    with ExitStack() as stack:
        children = []
        for arguments in (["scheduler", "--port", str(port)], *[worker] * workers):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            child = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder, env=environment)
            children.append(stack.enter_context(child))
            stack.callback(children[-1].kill)
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=60)
        yield address, children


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
    with real_cluster(tmp_path) as (address, children):
        arguments = [*COMMAND, *line.split(), "--verbose", "--cluster", address]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
            next(logged for logged in child.stderr if logged.split()[:2] == ["gd", "5"])
            children[1].kill()
            result = json.loads(child.stdout.read())
    assert result["workers"] == 1
    assert result["theta"] == pytest.approx(fit(line)["theta"], rel=1e-9)


def test_losing_the_last_worker(tmp_path, monkeypatch):
    monkeypatch.setattr("mlfit.execution.cluster._RESTART_SECONDS", 1)
    with real_cluster(tmp_path, workers=1) as (address, children), connect(address, 0) as cluster:
        source = cluster.load([partial(list, [1])])
        children[1].kill()
        children[1].wait()
        with pytest.raises(DataError, match="lost its last worker"):
            source.sum(int)


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_losing_the_scheduler(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("mlfit.execution.connection._PATIENCE_SECONDS", 2)
    with real_cluster(tmp_path, workers=1) as (address, children), connect(address, 0) as cluster:
        source = cluster.load([partial(list, [1])])
        slow = cluster.submit(time.sleep, 60)
        getattr(children[0], ending)()
        for use in (lambda: cluster.gather([slow]), lambda: source.sum(int), lambda: source.workers):
            with pytest.raises(DataError, match="connection to the cluster was lost"):
                use()


def test_a_lost_scheduler_is_one_line_of_error(tmp_path):
    write_inputs()
    line = "fit-logistic t.svm --method gd --learning-rate 1e-6 --max-iter 99999 --verbose"
    with real_cluster(tmp_path, workers=1) as (address, children):
        arguments = [*COMMAND, *line.split(), "--cluster", address]
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as child:
            next(logged for logged in child.stderr if logged.split()[:2] == ["gd", "5"])
            children[0].kill()
            complaints = [logged for logged in child.stderr if logged.split()[:1] != ["gd"]]
    assert (child.returncode, len(complaints)) == (1, 1), complaints
    assert "connection to the cluster was lost" in complaints[0]


def test_another_python_is_refused_before_any_code_is_sent(address, monkeypatch):
    write_inputs()
    monkeypatch.setattr("mlfit.execution.connection.python_version", lambda: "3.4")
    for sender in ("run", "run_on_scheduler", "submit"):
        monkeypatch.delattr(Client, sender)
    assert "and this command Python 3.4" in refusal(f"fit-logistic t.csv --cluster {address}")


def test_a_worker_that_joins_later_checks_before_it_loads_code(address, monkeypatch):
    class Unloadable:
        def __reduce__(self):
            return int, ("loaded",)

    with connect(address, 0) as cluster:
        monkeypatch.setattr("mlfit.execution.cluster.python_version", lambda: "3.4")
        with pytest.raises(DataError, match="A worker runs Python"):
            cluster.run([partial(str, Unloadable())])


def test_a_users_worker_runs_blas_on_one_thread(address):
    def blas_threads():
        import scipy.linalg  # noqa: F401

        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with Client(address, set_as_default=False) as client, connect(address, 0) as cluster:
        before = client.run(blas_threads)
        if any(counts != {2} for counts in before.values()):
            pytest.skip("needs OpenBLAS and two cores")
        assert cluster.run([blas_threads] * 4) == [{1}] * 4
        assert client.run(blas_threads) == before


def test_blas_is_restored_by_the_last_fit_to_end():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    first, second = ExitStack(), ExitStack()
    with one_blas_thread():  # loads every BLAS
        if not blas_threads():
            pytest.skip("threadpoolctl does not know this BLAS")
    with threadpool_limits(2, "blas"):
        first.enter_context(one_blas_thread())
        second.enter_context(one_blas_thread())
        first.close()
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == {2}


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


@linux_only
def test_ctrl_c_while_local_workers_start():
    write_inputs()
    line = "fit-logistic t.svm --cluster local --threads 2"
    with subprocess.Popen([*COMMAND, *line.split()], stderr=subprocess.PIPE, process_group=0) as child:
        started = psutil.Process(child.pid)
        while not any(
            each.memory_info().rss > 25e6 for each in started.children() if "spawn_main" in str(each.cmdline())
        ):
            assert child.poll() is None
            time.sleep(0.01)
        os.killpg(child.pid, signal.SIGINT)  # as a terminal does
        assert child.stderr.read().strip() == b""
    assert child.returncode == 130


def test_cluster_faults(address, monkeypatch):
    write_inputs()
    assert "no Dask scheduler" in refusal(f"fit-logistic t.csv --cluster tcp://127.0.0.1:{free_port()}")
    assert "TLS is not set up" in refusal(f"fit-logistic t.csv --cluster {address.replace('tcp', 'tls')}")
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


@linux_only
def test_many_spilled_parts_need_few_descriptors():
    program = """
import resource, numpy as np
from mlfit.execution.budget import Budget
from mlfit.execution.local import LocalSource
from mlfit.execution.threads import Threads
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
Budget.hold = lambda self, nbytes: False
source = LocalSource([np.arange(3.0 * at, 3.0 * at + 3).copy for at in range(1500)], Threads(3), Budget())
joined = source.stored(group=500, join=np.concatenate)
for each in (source, joined):
    print(np.concatenate(each.collect(lambda part: part)).tolist() == list(range(4500)))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True\nTrue\n"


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


def test_the_tallies_of_many_small_chunks_do_not_pile_up():
    def tally():
        return Tally(pa.array(["a", "b"]), np.array([0, 1, 1]), None, 1_000_000)

    summed = total(tally() for _ in range(2000))
    assert len(pickle.dumps(summed)) < 100 * len(pickle.dumps(tally()))
    assert summed.counts.rows.tolist() == [2000, 4000]
