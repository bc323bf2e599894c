"""Against real `dask scheduler` and `dask worker` processes, all bound to 127.0.0.1."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from conftest import ROOT, cli, command, exported
from test_faults import suite, wait_until

import gpbench
from gpbench.runner.cluster import DaskExecutor

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def processes():
    """The scheduler, then the workers."""
    return []


@pytest.fixture
def start_worker(tmp_path, processes):

    def start(role, folder, *arguments, **environment):
        folder.mkdir()
        processes.append(
            subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "dask",
                    role,
                    *LOOPBACK,
                    "--scheduler-file",
                    tmp_path / "scheduler.json",
                    *arguments,
                ],
                cwd=folder,
                env=os.environ | environment,
                stderr=subprocess.DEVNULL,
            )
        )
        return processes[-1]

    start("scheduler", tmp_path / "scheduler", "--port", "0", DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    try:
        wait_until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").stat().st_size)
        yield lambda name, **env: start(
            "worker", tmp_path / name, "--nthreads", "1", "--no-nanny", "--local-directory", ".", **env
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_runs_though_a_worker_is_killed(start_worker):
    shutil.copy(ROOT / "data/example-pump.csv", "pump.csv")
    suite("fatal_once")
    Path("gate").unlink()
    Path("s.toml").write_text(Path("s.toml").read_text() + '[problems.pump]\nfile = "pump.csv"\ntarget = "flow"\n')
    Path("ops.py").rename("sibling.py")
    Path("ops.py").write_text("from sibling import fatal_once\n")
    doomed = start_worker("doomed")
    Path("doomed/gate").touch()
    client = subprocess.Popen(
        [sys.executable, "-m", "gpbench", "run", "--suite", "s.toml", "--scheduler", "scheduler.json"]
    )
    assert doomed.wait(90) == -9
    # The workers can read neither the table nor the operators.
    expected = exported(gpbench.run("s.toml", out="local.h5", jobs=1))
    Path("pump.csv").unlink()
    Path("ops.py").unlink()
    Path("sibling.py").unlink()
    start_worker("relief")
    assert client.wait(90) == 0
    assert exported("results/s.h5") == expected


def test_a_worker_with_another_version_is_refused(start_worker, tiny):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("import gpbench.version\ngpbench.version.VERSION = '0.0.1'\n")
    start_worker("old", PYTHONPATH=str(Path("site").resolve()))
    address = json.loads(Path("scheduler.json").read_text())["address"]
    assert "a worker's gpbench is 0.0.1" in cli("run", "--suite", tiny, "--scheduler", address, code=1).stderr
    assert len(gpbench.read_results("results/tiny.h5")) == 0


def test_a_run_that_kills_its_workers_takes_no_queued_run_with_it(start_worker, processes):
    suite("fatal")
    # B's run comes first, so A's waits behind it on each worker that it kills.
    Path("s.toml").write_text(Path("s.toml").read_text().replace("[methods.A]\n", "") + "[methods.A]\n")
    client = subprocess.Popen(command("run", "--suite", "s.toml", "--runs", 1, "--scheduler", "scheduler.json"))
    processes.append(client)
    for number in range(3):
        worker = start_worker(f"worker-{number}")
        Path(f"worker-{number}/gate").touch()
        wait_until(lambda worker=worker: worker.poll() or client.poll())
    start_worker("last")
    assert client.wait(60) == 3
    runs = gpbench.read_results("results/s.h5")
    assert dict(zip(runs["method"], runs["status"], strict=True)) == {"A": "ok", "B": "failed"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_scheduler_that_closes_gets_one_line(start_worker, processes, number):
    suite("gated")
    start_worker("worker")
    Path("worker/gate").touch()
    arguments = command("run", "--suite", "s.toml", "--scheduler", "scheduler.json")
    client = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True)
    processes.append(client)
    wait_until(Path("worker/waiting").exists)
    processes[0].send_signal(number)
    message = client.communicate(timeout=60)[1]
    assert len(message.splitlines()) == 2, message
    assert message.splitlines()[1].startswith("Error: lost the Dask scheduler")


def test_a_broken_connection_is_a_lost_scheduler_before_the_client_knows(monkeypatch):
    monkeypatch.setattr(distributed, "Client", Mock(return_value=Mock(status="running")))
    task = Mock(result=Mock(side_effect=distributed.comm.core.CommClosedError("reset by peer")))
    executor = DaskExecutor("tcp://127.0.0.1:1")
    outcome = executor._outcome(task)
    executor.close()
    assert str(outcome).startswith("lost the Dask scheduler")
