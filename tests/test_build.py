"""`wakeloom build`: the same bytes at any URL, from any machine."""

import os
import socket
import subprocess
import time

import fsspec
import pytest
from planted import contents, make_dataset, set_params, wakeloom


def test_a_build_equals_a_local_run_resumes_and_keeps_to_its_own_place(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "Made 3 shards" in wakeloom(project, "build", tmp_path / "out")[1]
    (tmp_path / "out/dataset/test-00000.parquet").rename(tmp_path / "out/dataset/test-00009.parquet")
    assert "Made 1 shards and kept 2" in wakeloom(project, "build", tmp_path / "out")[1]
    assert contents(tmp_path / "out/dataset") == contents(project / "data/dataset")
    assert "Made 1 shards and kept 2" in wakeloom(set_params(project, clips={"test": 4}), "build", tmp_path / "out")[1]
    assert "holds other files" in wakeloom(project, "build", "data")[1]


@pytest.mark.slow
def test_two_ray_nodes_and_s3_give_the_same_bytes_when_a_node_dies(tmp_path, recordings, monkeypatch):
    from moto.server import ThreadedMotoServer

    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps every node on loopback
        # Even with reporting off, Ray's head reports that it is off, and asks cloud metadata
        # addresses where it runs unless its home has a cluster config.
        "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{port}/",
        "RAY_worker_niceness": "0",  # or anything else that runs would starve the workers
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    clips, audio = {"train": 2000, "validation": 5, "test": 5}, {"clip_seconds": 8.0}
    mix = {"level_db": [-60, -60], "reverb": {"p": 0.1}}  # quiet clips make small files
    project = make_dataset(tmp_path / "project", recordings, clips=clips, audio=audio, mix=mix)
    (server := ThreadedMotoServer("127.0.0.1", port, verbose=False)).start()
    (s3 := fsspec.filesystem("s3", use_listings_cache=False, skip_instance_cache=True)).mkdir("bucket")
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        doomed = cluster.add_node(**node)
        command = ["wakeloom", "build", "s3://bucket/run", "--ray", cluster.address]
        with subprocess.Popen(command, cwd=project, env={**os.environ, "WAKELOOM_WORKERS": "1"}) as build:
            while not s3.find("bucket/run/finished"):
                assert build.poll() is None
                time.sleep(0.1)
            cluster.remove_node(doomed, allow_graceful=False)
            assert len(s3.find("bucket/run/finished")) < 6
            try:
                assert build.wait(240) == 0
            finally:
                build.kill()
        built = {path.rpartition("/")[2]: s3.cat_file(path) for path in s3.find("bucket/run/dataset")}
    finally:
        cluster.shutdown()
        server.stop()
    assert built == contents(project / "data/dataset")
