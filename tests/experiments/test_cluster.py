"""`simulate` on real Dask clusters, which these tests start on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

from ucbm import MOSS, UCBM, InputError
from ucbm.experiments import Algorithm, Setting, UserCodeError, instance_named, simulate
from ucbm.experiments.cluster import ClusterWorkers

LINEAR = instance_named("linear", 12)
PYTHON_SETTING = Setting(LINEAR, lambda arms, horizon, rng: UCBM(arms, 3, MOSS()), 3000, 9)
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as local_cluster,
    ):
        yield local_cluster


def run_on_workers(cluster, code):
    with Client(cluster, set_as_default=False) as client:
        client.run(exec, code, {})


@pytest.mark.parametrize(
    "setting", [Setting(LINEAR, Algorithm("ucb-m", 3, "thompson"), 10**5, 30), PYTHON_SETTING]
)
def test_cluster_gives_the_local_results(cluster, setting):
    expected = simulate(setting, jobs=1)
    actual = simulate(setting, cluster=cluster.scheduler_address)
    for actual_array, expected_array in zip(actual.runs, expected.runs, strict=True):
        np.testing.assert_array_equal(actual_array, expected_array)


def test_client_is_rejected_with_the_name_of_its_address(cluster):
    with Client(cluster, set_as_default=False) as client:
        with pytest.raises(InputError, match=r"not a Client: pass client\.scheduler\.address"):
            simulate(PYTHON_SETTING, cluster=client)
        assert client.scheduler.address == cluster.scheduler_address


def test_one_thread_cluster_runs_the_batches_and_reports_their_errors(cluster):
    def raise_process_id(*_):
        raise LookupError(f"in process {os.getpid()}")

    with pytest.raises(UserCodeError, match=f"LookupError: in process {cluster.workers[0].pid} "):
        simulate(Setting(LINEAR, raise_process_id, 10, 1), cluster=cluster.scheduler_address)


@pytest.mark.parametrize(
    ("target", "value", "message"),
    [
        ("sys.modules['numpy'].__version__", "'1.0'", r"another version of NumPy \(1.0\)"),
        ("cluster.compute_source_hash", "lambda: 'old'", r"another version of ucbm \(old\)"),
        ("sys.modules['ucbm.experiments.cluster']", "None", "cannot run ucbm"),
    ],
)
def test_worker_with_another_installation_is_rejected(cluster, target, value, message):
    prefix = "import sys; from ucbm.experiments import cluster; "
    run_on_workers(cluster, f"{prefix}sys.saved_value = {target}; {target} = {value}")
    try:
        with pytest.raises(InputError, match=message):
            simulate(PYTHON_SETTING, cluster=cluster.scheduler_address)
    finally:
        run_on_workers(cluster, f"{prefix}{target} = sys.saved_value")


def test_killed_worker_is_reported(cluster):
    with pytest.raises(InputError, match=r"worker tcp://127.0.0.1:\d+ exited"):
        simulate(Setting(LINEAR, lambda *_: os._exit(1), 10, 1), cluster=cluster.scheduler_address)


def test_loss_of_all_workers_is_reported():
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **LOOPBACK) as cluster,
        ClusterWorkers(cluster.scheduler_address, timeout_seconds=2) as workers,
    ):
        cluster.scale(0)
        cluster.sync(lambda: cluster)
        with pytest.raises(InputError, match="no workers for 2 s"):
            workers.submit(PYTHON_SETTING, range(1))()


def test_loss_of_the_scheduler_is_reported_without_a_traceback(tmp_path, capfd):
    address_file = tmp_path / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--no-dashboard"]
    command += ["--host=127.0.0.1", "--port=0", "--dashboard-address=127.0.0.1:0"]
    command += [f"--scheduler-file={address_file}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            while not (address_file.exists() and address_file.read_text().endswith("}")):
                assert scheduler.poll() is None
                time.sleep(0.05)
            address = json.loads(address_file.read_text())["address"]
            command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
            command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            command += ["--nthreads=1", f"--local-directory={tmp_path}"]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as worker:
                try:
                    with Client(address, set_as_default=False) as client:
                        client.wait_for_workers(1, timeout=120)
                    setting = Setting(LINEAR, PYTHON_SETTING.algorithm, 20_000, 1000)
                    with pytest.raises(InputError, match="lost the connection"):
                        simulate(setting, cluster=address, progress=lambda _: scheduler.kill())
                finally:
                    worker.kill()
        finally:
            scheduler.kill()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("is_listening", [False, True])
def test_unresponsive_scheduler_is_reported(is_listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        workers = ClusterWorkers(f"127.0.0.1:{server.getsockname()[1]}", timeout_seconds=0.3)
        with pytest.raises(InputError, match="no Dask scheduler responds"), workers:
            pass
