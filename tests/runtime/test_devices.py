"""The networks give the same answers in torch, on any device, as their ONNX exports do."""

import json
import subprocess
import sys
from collections import Counter

import faiss
import numpy as np
import pytest

from vecraga import Library
from vecraga.learning import neighbours
from vecraga.numerics import unit
from vecraga.runtime.devices import gpu_workers
from vecraga.runtime.workers import run_in_worker
from vecraga.state.embedding import Corrections, embed
from vecraga.state.pipeline import Pipeline, analyse

needs_cuda = pytest.mark.skipif(not gpu_workers(), reason="no CUDA")


# "cpu:0" is the CPU by torch's name for it, and so takes the path that CUDA takes.
@pytest.mark.parametrize("device", ["cpu:0", pytest.param("cuda", marks=needs_cuda)])
def test_torch_agrees_with_the_export(song, device):
    exported, direct = (
        analyse(song, Pipeline()),
        run_in_worker(f"{analyse.__module__}:analyse", song, Pipeline(), device=device),
    )
    assert np.mean(np.abs(exported.arrays["cents"] - direct.arrays["cents"]) <= 5) > 0.98
    assert np.mean(exported.arrays["content"].argmax(1) == direct.arrays["content"].argmax(1)) > 0.95
    ours, theirs = (embed(features, Pipeline(), Corrections()).windows for features in (exported, direct))
    for kind in ("raga", "voice"):
        assert (ours[kind].vectors * theirs[kind].vectors).sum(axis=1).min() > 0.95


@needs_cuda
def test_ingest_and_query_on_cuda(library, song, tmp_path):
    on_gpu = Library(tmp_path / "gpu")
    assert (on_gpu.ingest(song, device="cuda").added, on_gpu.info().device) == (1, "cuda")
    assert library.query(song, device="cuda").tonic_hz == pytest.approx(
        on_gpu.query(song).tonic_hz, rel=0.002
    )


@pytest.mark.skipif(gpu_workers() > 0, reason="CUDA is present")
def test_asking_for_cuda_without_it_is_refused(song, vecraga):
    run = vecraga("ingest", song, "--device", "cuda")
    assert (run.code, "CUDA is not available" in run.err) == (1, True)


@pytest.mark.skipif(faiss.get_num_gpus() > 0, reason="faiss-gpu is present")
def test_a_large_search_without_a_gpu_stays_exact(monkeypatch):
    monkeypatch.setattr(neighbours, "_GPU_FROM_PAIRS", 0)
    vectors = unit(np.random.default_rng(0).normal(size=(200, 32)))
    assert np.array_equal(neighbours.nearest(vectors, vectors, 5)[1], np.argsort(-vectors @ vectors.T)[:, :5])


@pytest.mark.skipif(not faiss.get_num_gpus(), reason="no faiss-gpu")
def test_faiss_on_the_gpu_agrees(monkeypatch):
    vectors = unit(np.random.default_rng(0).normal(size=(2000, 32)))
    expected = neighbours.nearest(vectors[:50], vectors, 5)[1]
    monkeypatch.setattr(neighbours, "_GPU_FROM_PAIRS", 0)
    assert np.array_equal(neighbours.nearest(vectors[:50], vectors, 5)[1], expected)


WATCHER = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] in ("torch", "faiss", "sklearn"):
        with open(os.environ["IMPORTS"], "a") as log:
            print(os.getpid(), arguments[0], file=log)

sys.addaudithook(watch)
"""

EVERY_COMMAND = """
import json, sys
from vecraga.commands.main import main

for arguments in json.loads(sys.argv[1]):
    try:
        main(arguments)
    except SystemExit as ended:
        assert not ended.code, arguments
"""


def test_no_command_loads_two_openmp_runtimes_in_one_process(library, music, song, tmp_path, monkeypatch):
    from vecraga.commands.main import VERBS

    (tmp_path / "sitecustomize.py").write_text(WATCHER)  # runs in the workers too
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("IMPORTS", str(tmp_path / "imports"))
    monkeypatch.setenv("VECRAGA_CACHE", str(tmp_path / "cache"))  # so that the networks are exported afresh
    commands = [
        ["ingest", song],
        ["discover", "--k", "2", "--space", "paper"],
        ["discover", "--k", "2", "--method", "hdbscan", "--plot", tmp_path / "map.png"],
        ["discover", "--k", "2", "--method", "tsne"],
        ["ingest", music, "--pattern", "{singer}/{raga}.wav"],
        ["label", song, "--tonic", "C#3"],
        ["cut", song, "--at", "16"],
        ["query", song],
        ["transcribe", song],
        ["find", song, "--start", "2", "--end", "6"],
        ["export", tmp_path / "all.csv"],
        ["remove", song],
        ["train", "raga", "--model", "cnn-lstm", "--epochs", "1"],
        *(
            [verb]
            for verb in (
                "list",
                "info",
                "learn",
                "review",
                "evaluate",
                "undo",
                "redo",
                "history",
                "ragas",
                "check",
            )
        ),
    ]
    # These call the others' code.
    assert {command[0] for command in commands} >= set(VERBS) - {"demo", "serve", "reproduce"}
    subprocess.run([sys.executable, "-c", EVERY_COMMAND, json.dumps(commands, default=str)], check=True)
    imports = {tuple(line.split()) for line in (tmp_path / "imports").read_text().splitlines()}
    libraries = Counter(name for _, name in imports)
    assert (libraries["faiss"], libraries["torch"] >= 3, libraries["sklearn"] >= 1) == (1, True, True)
    assert len({pid for pid, _ in imports}) == len(imports)
