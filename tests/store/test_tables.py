"""The store, against a simple model of it: one list for each table."""

import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from vecraga.errors import DamagedLibrary, VecragaError
from vecraga.store import index, merging
from vecraga.store.commits import committing, create_library, leftovers
from vecraga.store.integrity import find_faults
from vecraga.store.manifest import Manifest, Part, Series, read_manifest
from vecraga.store.snapshot import Snapshot
from vecraga.store.tables import vector_column, vectors_in


def unit_vectors(count, seed, dimensions=8):
    vectors = np.random.default_rng(seed).normal(size=(count, dimensions)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def append_vectors(commit, vectors):
    zeros = np.zeros(len(vectors))
    return commit.append(
        "raga-test", pa.table({"start_s": zeros, "end_s": zeros, "vector": vector_column(vectors)})
    )


class StoreModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory(prefix="पुस्तकालय", ignore_cleanup_errors=True)
        self.folder = Path(self.scratch.name)
        create_library(self.folder)
        self.names, self.vectors = [], unit_vectors(0, 0)
        self.views = []
        self.remember()

    def teardown(self):
        self.scratch.cleanup()

    def remember(self):
        self.views = [*self.views[-2:], (Snapshot.latest(self.folder), list(self.names), self.vectors)]

    @rule(names=st.lists(st.text(max_size=3), max_size=2), count=st.integers(0, 4), times=st.integers(1, 3))
    def commit(self, names, count, times):
        for _ in range(times):
            vectors = unit_vectors(count, len(self.vectors))
            with committing(self.folder) as commit:
                commit.append("settings", [{"operation": 1, "name": name} for name in names])
                assert append_vectors(commit, vectors) == range(len(self.vectors), len(self.vectors) + count)
            self.names += names
            self.vectors = np.vstack([self.vectors, vectors])
        self.remember()

    @rule()
    def abandon_a_commit(self):
        with pytest.raises(ZeroDivisionError), committing(self.folder) as commit:
            commit.append("settings", [{"operation": 1, "name": "never"}])
            raise ZeroDivisionError

    @rule()
    def merge(self):
        merging.merge_small_parts(self.folder)
        assert not leftovers(self.folder, read_manifest(self.folder))
        assert not find_faults(self.folder)

    @invariant()
    def every_snapshot_stays_as_it_was(self):
        for snapshot, names, vectors in self.views:
            assert snapshot.log("settings")["name"].to_pylist() == names
            if len(vectors):
                rows = np.arange(len(vectors))[::-2]
                assert vectors_in(snapshot.take("raga-test", rows)["vector"]) == pytest.approx(
                    vectors[rows], abs=1e-3
                )
                allowed = np.arange(len(vectors)) % 2 == 0
                _, found = snapshot.search("raga-test", vectors[:1], len(vectors), allowed)
                assert found[0, 0] == 0
                assert sorted(found[found >= 0]) == list(np.flatnonzero(allowed))


TestStoreModel = StoreModel.TestCase
TestStoreModel.settings = settings(
    max_examples=8, stateful_step_count=12, derandomize=True, deadline=None, database=None
)


def test_many_small_commits_leave_few_parts(tmp_path):
    create_library(tmp_path)
    for number in range(40):
        with committing(tmp_path) as commit:
            append_vectors(commit, unit_vectors(2, number))
        merging.merge_small_parts(tmp_path)
    assert all(len(parts) < merging.MERGED_AT_ONCE for parts in read_manifest(tmp_path).parts.values())


def test_small_commits_do_not_rewrite_large_parts():
    large, small = ([Part(0, 1, size_bytes, 0)] for size_bytes in (50 << 20, 40_000))
    assert merging._run_to_merge(2 * large + 7 * small, 1 << 30) == []
    assert merging._run_to_merge(2 * large + 8 * small, 1 << 30) == 8 * small
    assert merging._run_to_merge(4 * large + 4 * small, 1 << 30) == 4 * large + 4 * small


def test_parts_that_together_fill_one_are_merged_and_then_left_alone(tmp_path, monkeypatch):
    monkeypatch.setitem(merging._FULL_PART_BYTES, "faiss", 4000)
    create_library(tmp_path)
    for number in range(7):
        with committing(tmp_path) as commit:
            append_vectors(commit, unit_vectors(100, number))
        merging.merge_small_parts(tmp_path)
    parts = read_manifest(tmp_path).parts[Series("raga-test", "faiss")]
    assert [part.stop for part in parts] == [300, 600, 700]


@pytest.mark.parametrize(("dimensions", "in_lists_from"), [(8, 7000), (128, 8000)])
def test_a_large_part_is_compressed_and_still_finds_the_nearest(
    tmp_path, monkeypatch, dimensions, in_lists_from
):
    monkeypatch.setattr(index, "COMPRESSED_FROM_ROWS", in_lists_from)
    vectors = unit_vectors(7000, 0, dimensions)
    create_library(tmp_path)
    with committing(tmp_path) as commit:
        append_vectors(commit, vectors)
    snapshot, series = Snapshot.latest(tmp_path), Series("raga-test", "faiss")
    assert series.paths(tmp_path, snapshot.manifest.parts[series][0])[0].read_bytes()[:4] == b"IxRF"
    _, found = snapshot.search("raga-test", vectors[:50], 10, np.arange(7000) >= 50)
    exact = 50 + np.argsort(-vectors[:50] @ vectors[50:].T, axis=1)[:, :10]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(found, exact, strict=True)]) >= 9.5


@pytest.mark.skipif(sys.platform == "win32", reason="nothing stays mapped there")
def test_an_index_stays_mapped_from_its_second_search_until_its_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("vecraga.store.snapshot._KEPT_MAPPED_FROM_BYTES", 0)
    monkeypatch.setattr(index.MappedIndex, "of", mapping := Mock(wraps=index.MappedIndex.of))
    vectors = unit_vectors(20, 0)
    create_library(tmp_path)
    with committing(tmp_path) as commit:
        append_vectors(commit, vectors)
    search = partial(Snapshot.latest(tmp_path).search, "raga-test", vectors[:1], 1, np.ones(20, bool))
    assert [search()[1].item() for _ in range(4)] == [0] * 4
    assert mapping.call_count == 2
    (path,) = tmp_path.rglob("*.faiss")
    path.unlink()
    path.write_bytes(index.index_bytes(vectors[::-1]))
    os.utime(path, (1, 1))
    assert search()[1].item() == 19


def rewrite_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_library_from_a_newer_version_is_refused_by_name(tmp_path):
    create_library(tmp_path)
    rewrite_manifest(tmp_path, vecraga_format=99)
    with pytest.raises(VecragaError, match="format 99, from a newer vecraga"):
        Snapshot.latest(tmp_path)


def test_a_manifest_cannot_point_outside_its_library(tmp_path):
    create_library(tmp_path)
    rewrite_manifest(tmp_path, parts={"/etc/secret.parquet": [[0, 1, 1, 1]]})
    with pytest.raises(DamagedLibrary, match="invalid name"):
        Snapshot.latest(tmp_path)


def test_the_manifests_digest_is_frozen():
    parts = {
        Series("labels"): [Part(0, 2, 10, 7), Part(2, 3, 0, 0)],
        Series("raga-x", "faiss"): [Part(0, 1, 5, 9)],
    }
    assert (Manifest(parts).digest(), Manifest().digest()) == (
        "95296d0dede83b37ed8116c7",
        "44136fa355b3678a1146ad16",
    )
