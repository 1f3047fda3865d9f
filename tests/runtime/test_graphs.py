"""The shipped graphs: they match the torch code, hold no weights, and need no torch."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from training.graphs import shipped_networks
from vecraga.runtime.networks import GRAPHS_FOLDER
from vecraga.runtime.workers import run_in_worker

NETWORKS = {network.architecture.name: network for network in shipped_networks()}


def test_every_shipped_graph_has_its_network():
    assert {path.stem for path in GRAPHS_FOLDER.iterdir()} == set(NETWORKS)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(("length", "level"), [(1, 1), (37, 1), (2, 0)])
def test_the_graph_agrees_with_torch(name, length, level):
    network = replace(NETWORKS[name], int8=False)
    random, inputs = np.random.default_rng(0), []
    for value in onnx.load(network.architecture.graph_path).graph.input:
        if value.name.startswith("input"):
            shape = [axis.dim_value or length for axis in value.type.tensor_type.shape.dim]
            inputs.append(level * random.random(shape, np.float32))
    by_torch = run_in_worker(
        "vecraga.runtime.networks:Network.run", network, *inputs, device="cpu:0", keep_worker=True
    )
    for ours, theirs in zip(network.run(*inputs), by_torch, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_graph_holds_no_weights_and_no_paths(name):
    content = NETWORKS[name].architecture.graph_path.read_bytes()
    constants = {constant.name for constant in onnx.load_from_string(content).graph.initializer}
    assert constants.isdisjoint(NETWORKS[name].load_weights())
    assert b".py" not in content


def test_without_torch_the_main_job_runs_and_training_says_what_to_install(song, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")  # in workers too
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("VECRAGA_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        command = [sys.executable, GRAPHS_FOLDER.parents[1] / "cli.py", *arguments, "--json"]
        return subprocess.run(command, capture_output=True, text=True)

    assert json.loads(run("ingest", song).stdout)["added"] == 1
    assert json.loads(run("query", song).stdout)["raga"]["candidates"][0]["name"] == "Mohanam"
    assert len(json.loads(run("discover").stdout)["clusters"]) == 1
    for refused in (
        ["train", "raga"],
        ["discover", "--space", "paper"],
        ["ingest", song, "--device", "cuda"],
    ):
        said = run(*refused)
        assert (said.returncode, '-m pip install "onnxscript>=0.7" "torch>=2.16"' in said.stderr) == (1, True)
