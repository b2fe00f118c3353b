import csv
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    CANCER,
    COMMAND,
    PENGUINS,
    fit,
    make_data,
    mlfit,
    optimal_cost,
    process,
    refusal,
    write,
    write_table,
    write_xy,
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals or a pseudo-terminal")
LINEAR = f"fit-linear {PENGUINS} --target body_mass_g"
ENDLESS = f"fit-logistic {CANCER} --l2 1 --method gd --learning-rate 1e-12 --no-precondition"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--method bgfs", "'BFGS'"),
        ("--learning-rate 0.1", "gd, momentum, nesterov"),
        ("--method gd --batch-size 4", "applies to sgd"),
        ("--method sgd --batch-size 4 --sample-ratio 0.1", "Give one"),
        ("--method Powell --gradient auto", "Powell"),
        ("--l1 1 --method BFGS", "auto"),
        ("--l2 1,2", "--cv"),
        ("--l2 -1", "--l2"),
        ("--l2 nan", "--l2"),
        ("--tol nan", "--tol"),
        ("--standardize", "penalty"),
        ("--holdout 0.2 --test x.csv", "Give one"),
        ("--positive 1", "--positive"),
        ("--sheet 1", "csv format"),
        ("--plot p.gif", ".png"),
        ("--memory 1MB", "at least"),
        ("--drop body_mass_g", "both name"),
    ],
)
def test_an_option_that_cannot_apply(options, complaint):
    assert complaint in refusal(f"{LINEAR} {options}", status=2)


@pytest.mark.parametrize(
    "line",
    [
        LINEAR,
        f"fit-logistic {PENGUINS} --target sex --na NA --holdout 0.2",
        f"fit-logistic {PENGUINS} --target species --l2 auto --cv 3 --plot -",
        f"fit-logistic {PENGUINS} --target island",
        f"compare {PENGUINS} --target body_mass_g --features 3,4,5 --holdout 0.2 --l2 0,1 --max-iter 50 --plot -",
    ],
)
def test_reports_fit_in_80_plain_columns(line):
    report = mlfit(line).stdout
    assert max(map(len, report.splitlines())) <= 80
    assert "\x1b" not in report
    assert "…" not in report


def test_long_names_break_only_between_their_parts():
    x, y = make_data(0, "logistic", columns=3)
    for name in ("NumberOfTimesNinetyDaysLate", "revolving_utilization_of_lines", "revolvingutilizationoflines"):
        write_table("t.csv", **{name: x[:, 0], "y": y})
        lines = mlfit("fit-logistic t.csv").stdout.splitlines()
        at = next(at for at, line in enumerate(lines) if line.startswith(name[:9]))
        first, rest = lines[at].split()[0], "".join(lines[at + 1].split()[:1])
        assert first + rest == name
        assert not rest or first.endswith("_") or rest[0].isupper()
        assert max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("fit-linear", "--target --formula --cv --save"),
        ("fit-logistic", "--target --threshold --save"),
        ("fit-glm", "--family --exposure --target --save"),
        ("predict", "--output --keep"),
        ("evaluate", "--require"),
        ("show", "--as"),
        ("compare", "--methods --plot"),
    ],
)
def test_help_starts_with_the_everyday_options(command, wanted):
    first = mlfit(f"{command} --help").stdout.split("Everyday options:")[1].split("\n\n")[0]
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", first, re.MULTILINE)
    assert set(wanted.split()) <= set(flags)
    assert len(flags) <= 16


def test_a_bad_path_for_the_model_is_refused_before_the_data_is_read():
    assert "no such folder" in refusal("fit-linear absent.csv --save nowhere/m.json")
    assert "same file" in refusal("fit-linear absent.csv --save m --trace m", status=2)


def test_the_report_of_a_wide_model():
    line = f"fit-logistic {CANCER} --l2 1 --degree 2"
    report, result = mlfit(line).stdout, fit(line)
    assert f"{result['train']['correct']}/569 = {result['train']['accuracy']:.2%}" in report
    assert f"{len(result['theta']) - 21} more" in report
    assert max(result["theta"], key=lambda name: abs(result["theta"][name])) in report


def test_users_text_stays_text():
    write("t.csv", "[/b]w\x1b[2J,$\\frac$\n1,3\n2,5\n3,8\n")
    assert "[/b]w\\x1b[2J" in mlfit("fit-linear t.csv --plot p.png").stdout
    assert "\x1b" not in refusal("fit-linear t.csv --target nothing", status=2)


def test_compare():
    x, y = make_data(0, "logistic")
    write_xy("t.csv", x, y)
    result = fit("compare t.csv --l2 0,2 --max-iter 2")
    methods = ["gd", "sgd", "CG", "BFGS", "L-BFGS-B", "newton"]
    assert result["task"] == "logistic"
    assert [(run["l2"], run["method"]) for run in result["runs"]] == [(l2, name) for l2 in (0, 2) for name in methods]
    for run in result["runs"]:
        assert run["gap"] == pytest.approx(run["cost"] / optimal_cost("logistic", x, y, run["l2"]) - 1, abs=1e-12)
    assert fit("compare t.csv --task linear --methods newton")["task"] == "linear"
    assert "BFGS *" in mlfit("compare t.csv --methods BFGS,gd --learning-rate 1e-6 --max-iter 99").stdout


def test_compare_fails_only_if_every_run_does():
    line = f"compare {PENGUINS} --target body_mass_g --learning-rate 9 --methods gd"
    mlfit(line, status=3)
    mlfit(f"{line},newton")


@pytest.mark.parametrize("method", ["gd --learning-rate 0.01", "sgd", "Nelder-Mead"])
def test_the_trace_and_the_log(method):
    x, y = make_data(0, "linear")
    write_xy("t.csv", x, y)
    line = f"fit-linear t.csv --method {method} --max-iter 12 --tol 1e-12"
    outcome = mlfit(f"{line} --trace trace.csv --verbose --json")
    with open("trace.csv") as file:
        trace = list(csv.DictReader(file))
    assert list(trace[0]) == ["iteration", "cost", "gradient_norm", "seconds", "passes"]
    assert [int(row["iteration"]) for row in trace] == list(range(13))
    assert float(trace[0]["cost"]) == pytest.approx((y**2).mean() / 2)
    assert float(trace[0]["gradient_norm"]) == pytest.approx((y.mean() ** 2 + ((y @ x / len(y)) ** 2).sum()) ** 0.5)
    assert float(trace[-1]["cost"]) == outcome.json["cost"] == fit(line)["cost"]
    assert outcome.stderr.count(" gradient ") == 14


@pytest.mark.parametrize(
    ("line", "name", "sign"),
    [
        (f"{LINEAR} --features 5 --degree 2", "p.png", b"PNG"),
        (f"{LINEAR} --l1 auto --cv 3", "p.svg", b"Penalty path"),
        (f"fit-logistic {CANCER} --features 1", "p.pdf", b"%PDF"),
        (f"fit-logistic {CANCER} --l2 1", "p.svg", b"ROC curve"),
        (f"fit-logistic {PENGUINS} --target species --features 3,4", "p.svg", b"Decision boundary"),
        (f"fit-logistic {PENGUINS} --target species --features 3", "p.svg", b"each class"),
        (f"compare {CANCER} --l2 1,2 --methods BFGS,newton", "p.svg", b"passes over the data"),
    ],
)
def test_pictures(line, name, sign):
    mlfit(f"{line} --plot {name}")
    assert sign in Path(name).read_bytes()


@pytest.mark.parametrize(
    ("lines", "unwanted"),
    [
        (["--help", "fit-linear --help"], "numpy"),
        ([f"{LINEAR} --save m.json"], "pandas scipy threadpoolctl"),
        (
            [f"{LINEAR} --l2 1 --save m.json", f"predict m.json {PENGUINS}", f"fit-logistic {CANCER} --l2 1"],
            "scipy pandas",
        ),
        ([f"fit-glm {PENGUINS} --target body_mass_g --family {name}" for name in ("poisson", "gamma")], "scipy"),
    ],
)
def test_heavy_libraries_load_only_when_needed(lines, unwanted):
    for line in lines:
        imports = process(line, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
        assert "click" in imports
        assert not set(unwanted.split()) & set(imports)


def test_the_installed_command():
    command = Path(sys.executable).with_name("mlfit")
    assert subprocess.run([command, "--version"], capture_output=True, text=True).stdout.startswith("mlfit 0.")


@posix_only
def test_ctrl_c_ends_quietly():
    line = f"{ENDLESS} --max-iter 100000000 --verbose --save m.json"
    with subprocess.Popen([*COMMAND, *line.split()], stderr=subprocess.PIPE) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert b"Traceback" not in child.stderr.read()
    assert child.returncode == 130
    assert not os.listdir()


@pytest.mark.parametrize("line", [LINEAR, f"{LINEAR} --json", f"predict m.json {PENGUINS}"])
def test_a_closed_pipe_ends_quietly(line):
    mlfit(f"{LINEAR} --save m.json")
    with subprocess.Popen([*COMMAND, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""
    assert child.returncode == 0


def on_a_terminal(line, **environment):
    import pty

    leader, follower = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    with subprocess.Popen([*COMMAND, *line.split()], stdout=follower, stderr=follower, env=environment):
        os.close(follower)
        shown = b""
        with open(leader, "rb", buffering=0) as screen:
            try:
                while data := screen.read(4096):
                    shown += data
            except OSError:  # how Linux says that the other end has closed
                pass
    return shown.decode()


@posix_only
def test_a_terminal_gets_colour_and_progress():
    assert "\x1b[32mconverged" in on_a_terminal(LINEAR)
    assert "\x1b[32m" not in on_a_terminal(LINEAR, NO_COLOR="1")
    assert "gd: iteration" in on_a_terminal(f"{ENDLESS} --time-limit 1.5")
