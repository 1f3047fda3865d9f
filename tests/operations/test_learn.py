"""`learn` and `review` on a library whose vectors are planted, so that no model decides the answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vecraga.audio.files import FoundFile
from vecraga.audio.spans import Span
from vecraga.numerics import unit
from vecraga.operations import learn
from vecraga.state.corrections import content_adapter
from vecraga.state.embedding import Corrections, embed
from vecraga.state.labels import HumanLabels
from vecraga.state.predictions import classifier
from vecraga.state.records import Embeddings, Windows
from vecraga.state.transaction import Transaction

SINGERS = ("Asha", "Bala", "Chitra", "Stranger")
SONGS = 5


@pytest.fixture
def planted(library, music, tmp_path):
    """Five songs by each singer, who always sings a raga of their own, in place of `music`."""
    state, random = library.state(), np.random.default_rng(0)
    source = next(iter(state.recordings().values()))
    features = state.features(source)
    embeddings = embed(features, state.pipeline, Corrections())
    item = replace(embeddings.items[0], span=source.span, tonic_probability=1.0, melody_s=120.0)
    spans = np.array([[0.0, 16.0], [16.0, 32.0]])
    sizes = {kind: embeddings.windows[kind].vectors.shape[1] for kind in ("raga", "voice")}
    library.remove(music)
    with Transaction(library.folder, "ingest").commit() as transaction:
        for singer in SINGERS:
            centres = {kind: random.normal(size=size) for kind, size in sizes.items()}
            for number in range(SONGS):
                (path := tmp_path.resolve() / f"{singer}{number}.wav").touch()
                windows = {
                    kind: Windows(spans, unit(centre + 0.3 * random.normal(size=(2, len(centre)))))
                    for kind, centre in centres.items()
                }
                cents = (features.arrays["cents"] > 0) * random.integers(
                    2000, 4000, len(features.arrays["cents"])
                )
                own = replace(features, arrays=features.arrays | {"cents": cents.astype(np.int16)})
                recording = transaction.save_features(path.stem, own)
                items = [replace(item, vector=unit(windows["raga"].vectors.sum(axis=0)))]
                transaction.save_embeddings(
                    recording, Embeddings(items, embeddings.windows | windows), Corrections()
                )
                transaction.save_file(FoundFile(path, path, path.stat(), path), path.stem, {}, None)
    return library


def song(library, name):
    return library.folder.parent / f"{name}.wav"


def teach(library, *, songs=2):
    for singer in SINGERS[:3]:
        paths = [song(library, f"{singer}{number}") for number in range(songs)]
        library.label(paths, singer=singer, raga=f"Raga of {singer}")


def self_labels(library, kind="singer"):
    return {
        Path(entry.path).stem: label.value
        for entry in library.list()
        for label in entry.labels
        if label.source == "round" and label.kind == kind
    }


EXPECTED = {f"{singer}{number}": singer for singer in SINGERS[:3] for number in range(2, SONGS)}


def test_learn_labels_marks_teaches_and_is_undone_exactly(planted, vecraga):
    teach(planted)
    before, operations = vecraga("list", "--json").out, len(planted.history())
    references = classifier(planted.state(), "singer").singers.means
    run = vecraga("learn", "--rounds", 2)
    assert run.code == 0 and "6 held-out recordings" in run.out and "Asha 3" in run.out
    assert self_labels(planted) == EXPECTED
    assert self_labels(planted, "raga") == {stem: f"Raga of {name}" for stem, name in EXPECTED.items()}
    assert len(planted.history()) == operations + 1
    assert vecraga("list").out.count("(self-label, round 1)") == 2 * len(EXPECTED)
    assert planted.info().singers == dict.fromkeys(SINGERS[:3], 2)
    assert not np.allclose(classifier(planted.state(), "singer").singers.means, references)
    planted.undo()
    assert vecraga("list", "--json").out == before


def test_learning_again_starts_from_peoples_labels_alone(planted):
    teach(planted)
    planted.learn()
    logged = len(planted.state().label_log)
    assert planted.learn().withdrawn == 0 and len(planted.state().label_log) == logged
    planted.label([song(planted, "Asha0"), song(planted, "Asha1")], singer="Usha")
    assert "Asha" not in classifier(planted.state(), "singer").names
    assert planted.learn(of="singer").withdrawn == 3
    assert self_labels(planted) == {stem: name.replace("Asha", "Usha") for stem, name in EXPECTED.items()}
    assert len(self_labels(planted, "raga")) == len(EXPECTED)
    planted.undo()
    assert self_labels(planted) == EXPECTED


def test_a_persons_label_or_clear_stands(planted):
    teach(planted)
    planted.learn()
    planted.clear_labels(song(planted, "Asha2"), kinds=["singer"])
    planted.label(song(planted, "Bala2"), singer="Bala", start_s=0, end_s=20)
    report = planted.learn(of="singer")
    assert self_labels(planted).keys() == EXPECTED.keys() - {"Asha2", "Bala2"}
    assert (
        HumanLabels(planted.state().logged_labels(kind="singer"), "singer").refused_name("Asha2", Span(0, 32))
        == "Asha"
    )
    assert any("cleared" in note for note in report.kinds[0].notes)
    assert [label.source for label in planted.state().labels(["Bala2"], "singer")["Bala2"]] == ["label"]


def test_people_can_label_while_it_computes_and_are_obeyed(planted, monkeypatch):
    teach(planted)
    compute = learn.name_rounds

    def interrupted(*arguments):
        planted.clear_labels(song(planted, "Asha2"))
        planted.rename("Bala", "Balu")
        return compute(*arguments)

    monkeypatch.setattr(learn, "name_rounds", interrupted)
    planted.learn(of="singer")
    assert self_labels(planted).keys() == {"Asha3", "Asha4", "Chitra2", "Chitra3", "Chitra4"}


def test_too_few_labels_to_measure_are_said_to_be(planted, vecraga):
    teach(planted, songs=1)
    (report,) = vecraga("learn", "--of", "singer", "--json").json
    (kind,) = report["kinds"]
    assert kind["accuracy_before"] is None and kind["rounds"][0]["accuracy"] is None
    assert any("Too few labels" in note for note in kind["notes"])


def test_content_self_labels_reach_the_adapter_and_leave_the_rest(library, music):
    first, *_ = sorted(music.glob("*/*.wav"))
    library.label(first, content="speech", start_s=5, end_s=8)
    shifts = content_adapter(library.state()).shifts
    report = library.learn(of="content")
    found = self_labels(library, "content")
    assert report.self_labels > 0 and found
    assert [
        label.source for entry in library.list() if entry.path == str(first) for label in entry.labels
    ] == ["label"]
    assert not np.array_equal(content_adapter(library.state()).shifts, shifts)


def test_with_no_labels_learn_says_so_and_review_shows_where_to_start(planted, vecraga):
    run = vecraga("learn")
    assert run.code == 0 and "No person has given a singer label" in run.out
    assert planted.history()[-1].command == "learn" and not self_labels(planted)
    found = planted.review(of="singer", top=4)
    assert sorted(entry.recording[:-1] for entry in found.to_label) == list(SINGERS) and not found.doubtful


def test_review_finds_the_stranger_and_the_wrong_label(planted, vecraga):
    teach(planted, songs=3)
    planted.label(song(planted, "Asha3"), singer="Bala")
    planted.learn()
    operations = len(planted.history())
    (found,) = vecraga("review", "--top", 2, "--json").json
    assert [entry["recording"][:-1] for entry in found["to_label"][::2]] == ["Stranger", "Stranger"]
    (doubt,) = found["doubtful"]
    assert (doubt["recording"], doubt["label"]["value"]) == ("Asha3", "Bala")
    assert doubt["suggestions"][0]["name"] == "Asha"
    assert doubt["start_s"] is None and 0 <= doubt["listen_start_s"] < doubt["listen_end_s"] <= 32
    assert "it is taken for Asha" in vecraga("review").out
    assert len(planted.history()) == operations


def test_an_emptied_library_has_nothing_to_learn_or_review(library, music, vecraga):
    library.label(music, singer="Asha")
    library.remove(music)
    assert library.learn().self_labels == 0
    assert vecraga("review", "--json").json == [{"to_label": [], "doubtful": [], "doubtful_names": []}]


@pytest.mark.parametrize(
    "arguments", ["learn --rounds 0", "learn --of tonic", "review --top 0", "review --of content"]
)
def test_bad_options_are_usage_errors(library, vecraga, arguments):
    assert vecraga(*arguments.split()).code == 2
