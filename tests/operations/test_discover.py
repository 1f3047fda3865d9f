from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vecraga.audio.decode import decode
from vecraga.audio.wav import write_wav
from vecraga.errors import UsageError, VecragaError
from vecraga.learning.classifier import RagaAnswer, RagaCandidate
from vecraga.learning.discovery_lessons import PAPER
from vecraga.operations.discover import nearest_name, sample_windows
from vecraga.state.groups import last_run, run_vectors
from vecraga.state.passages import load_embedded

RAGAS = ("Kalyani", "Mayamalavagaula", "Mohanam")


def stems(group):
    return sorted(Path(member.path).stem for member in group.recordings)


def group_of(found, raga):
    return next(group for group in found.clusters if raga in stems(group))


def labels_by_file(library):
    return {entry.path: entry.labels for entry in library.list() if entry.labels}


def test_json_has_one_group_for_each_raga(library, vecraga):
    run = vecraga("discover", "--k", 3, "--json")
    assert run.code == 0
    (found,) = run.json
    assert [cluster["id"] for cluster in found["clusters"]] == [1, 2, 3]
    names = [{Path(member["path"]).stem for member in cluster["recordings"]} for cluster in found["clusters"]]
    assert sorted(names, key=sorted) == [{raga} for raga in RAGAS]
    for cluster in found["clusters"]:
        assert isinstance(cluster["new"], bool) and isinstance(cluster["nearest"], str)
        assert [(member["start_s"], round(member["end_s"])) for member in cluster["recordings"]] == [
            (0, 32)
        ] * 2


def test_the_number_is_estimated_and_a_seed_repeats_its_groups(library):
    found = library.discover(seed=7)
    assert sorted(map(stems, found.clusters)) == [[raga] * 2 for raga in RAGAS]
    library.discover(k=2)
    assert library.discover(seed=7) == found


def test_a_group_shows_its_svaras_and_passages(library, vecraga):
    group = group_of(library.discover(k=3), "Mohanam")
    strongest = sorted(group.svaras, key=lambda svara: -svara.share)[:5]
    assert {svara.name[0] for svara in strongest} == set("SRGPD")
    assert {passage.path for passage in group.typical} == {member.path for member in group.recordings}
    assert all(0 <= passage.start_s < passage.end_s <= 32.1 for passage in group.typical)
    shown = vecraga("discover", "--k", 3)
    assert f"group:{group.id}  2 item(s)" in shown.out and "Svaras" in shown.out
    assert "label group:1 --raga" in shown.err


def test_singers_are_grouped_and_named(library, song):
    found = library.discover(k=2, of="singer")
    voices = [{Path(member.path).parent.name for member in group.recordings} for group in found.clusters]
    assert sorted(voices, key=sorted) == [{"High voice"}, {"Low voice"}]
    assert all(group.new and group.nearest is None and not group.svaras for group in found.clusters)
    for group, (voice,) in zip(found.clusters, voices, strict=True):
        library.label(f"group:{group.id}", singer=voice)
    assert library.query(song).singer.candidates[0].name == "Low voice"


def test_naming_a_group_counts_in_the_next_query(library, song):
    found = library.discover(k=3)
    for raga in ("Mohanam", "Kalyani"):
        assert library.label(f"group:{group_of(found, raga).id}", raga=f"My {raga} Tune").recordings == 2
    assert {label.source for labels in labels_by_file(library).values() for label in labels} == {"group"}
    assert library.query(song).raga.candidates[0].name == "My Mohanam Tune"
    assert group_of(library.groups(), "Kalyani").named == "My Kalyani Tune"
    again = library.discover()
    assert [stems(group) for group in again.clusters] == [["Mayamalavagaula"] * 2]
    assert again.left_out == {"labelled": 4}


def test_an_id_from_an_earlier_run_is_refused(library, vecraga):
    assert "no group:1" in vecraga("label", "group:1", "--raga", "Todi").err
    library.discover(k=3)
    assert [group.id for group in library.discover(k=2).clusters] == [4, 5]
    refused = vecraga("label", "group:1", "--raga", "Kalyani")
    assert refused.code == 1 and "groups 4 to 5" in refused.err
    assert not labels_by_file(library)


@pytest.mark.parametrize("change", ["remove", "tonic"])
def test_a_change_to_a_member_outdates_its_group_only(library, change):
    first, second, _ = library.discover(k=3).clusters
    member = first.recordings[0].path
    library.remove(member) if change == "remove" else library.label(member, tonic=181.0)
    with pytest.raises(VecragaError, match="outdated"):
        library.label(f"group:{first.id}", raga="Kalyani")
    assert [group.outdated for group in library.groups().clusters] == [True, False, False]
    library.undo()
    library.label([f"group:{first.id}", f"group:{second.id}"], raga="Kalyani", tradition="carnatic")
    assert library.label(f"group:{first.id}", raga="Mohanam").recordings == 2


@pytest.mark.parametrize(("of", "names"), [("raga", {"singer": "A"}), ("singer", {"raga": "Kalyani"})])
def test_a_group_takes_only_its_own_kind_of_name(library, of, names):
    library.discover(k=2, of=of)
    with pytest.raises(UsageError, match="cannot be named"):
        library.label("group:1", **names)
    with pytest.raises(UsageError, match="own spans"):
        library.label("group:1", **{of: "Kalyani"}, start_s=5)


def test_a_member_that_was_taken_out_is_not_named(library):
    group = library.discover(k=3).clusters[0]
    left, kept = group.recordings
    library.leave_group(group.id, left.recording, left.start_s)
    now = library.groups()
    assert (now.clusters[0].recordings, now.ungrouped) == ([kept], [left])
    assert [passage.path for passage in now.clusters[0].typical] == [kept.path]
    with pytest.raises(VecragaError, match="no such member"):
        library.leave_group(group.id, left.recording, left.start_s)
    library.label(f"group:{group.id}", raga="Kalyani")
    assert list(labels_by_file(library)) == [kept.path]
    library.undo(), library.undo()
    assert library.groups().clusters[0] == group


def test_the_map_puts_a_group_together(library):
    assert library.groups() is None and library.group_map() == []
    library.discover(k=3)
    points = library.group_map()
    places = np.array([(point.x, point.y) for point in points])
    assert places.shape == (6, 2) and places.min() >= 0 and places.max() <= 1
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert [points[row].group for row in nearest] == [point.group for point in points]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--k", 7], 1, "only 6 item(s)"),
        (["--k", 0], 2, "1 or more"),
        (["--of", "tala"], 2, "of singer or of composition"),
        (["--method", "magic"], 2, "not a method"),
    ],
)
def test_bad_options(library, vecraga, arguments, code, message):
    run = vecraga("discover", *arguments)
    assert run.code == code and message in run.err


def test_items_without_melody_are_counted_and_nothing_left_is_an_answer(library, vecraga, music):
    library.label(music / "Low voice" / "Kalyani.wav", content="speech")
    assert library.discover(k=3).left_out == {"no melody": 1}
    assert library.discover(k=2, of="singer").left_out == {"no voice": 1}
    library.label(music, raga="Kalyani")
    run = vecraga("discover", "--json")
    assert (run.code, run.json[0]["clusters"]) == (0, [])
    assert "Nothing to group (left out: 6 labelled)" in run.err


def test_only_new_leaves_out_what_is_recognised(library, music):
    assert library.discover(of="singer", only_new=True).left_out == {}
    library.label(music / "Low voice" / "Kalyani.wav", raga="Kalyani")
    found = library.discover(only_new=True)
    assert found.left_out["recognised"] >= 1
    assert all(group.new and "Kalyani" not in stems(group) for group in found.clusters)


@pytest.mark.parametrize(
    ("other", "new"), [("hindustani/bhupali", False), ("carnatic/todi", True), ("own/Mine", True)]
)
def test_doubt_among_ragas_of_one_scale_does_not_look_new(other, new):
    candidates = [
        RagaCandidate(key, key, None if key.startswith("own") else "carnatic", probability, "scale", ())
        for key, probability in (("carnatic/mohanam", 0.3), (other, 0.25))
    ]
    said = nearest_name([RagaAnswer(None, None, "not sure", candidates)] * 2)
    assert (said["nearest_key"], said["probability"], said["new"]) == ("carnatic/mohanam", 0.3, new)


def test_the_papers_encoder_writes_an_index_of_its_own(library, music):
    library.label(music / "Low voice" / "Kalyani.wav", raga="Kalyani")
    found = library.discover(k=3, space=replace(PAPER, steps=20, delta=0.75))
    assert sorted(map(stems, found.clusters)) == [["Kalyani"], ["Mayamalavagaula"] * 2, ["Mohanam"] * 2]
    state = library.state()
    vectors = run_vectors(state, last_run(state))
    _, rows = state.snapshot.search("discovery-items", vectors[:1], 2, np.ones(5, bool))
    assert vectors.shape == (5, 64) and sorted(rows[0]) == [0, 1]


def test_a_shifted_window_stays_close_and_a_rotated_one_does_not(library):
    state = library.state()
    items = [item for each in load_embedded(state, "raga") for item in each.item_passages()]
    shifted, rotated = (
        sample_windows(
            state,
            "raga",
            len(items),
            lambda rows: [items[row] for row in rows],
            replace(PAPER, transform=each),
            seed=0,
            use_labels=True,
        )
        .views.prod(axis=1)
        .sum(axis=1)
        for each in ("shift", "rotate")
    )
    assert 0.8 < shifted.mean() < 0.9999 and rotated.mean() < 0.6


def test_the_map_is_drawn(library, vecraga, tmp_path):
    assert vecraga("discover", "--plot", tmp_path / "map.wav").code == 2
    assert library.groups() is None
    assert vecraga("discover", "--k", 3, "--plot", tmp_path / "map.svg").code == 0
    assert "group:3" in (tmp_path / "map.svg").read_text(encoding="utf-8")


def test_evaluate_scores_the_grouping_of_labelled_items(library, music, vecraga):
    for raga in RAGAS:
        library.label(list(music.glob(f"*/{raga}.wav")), raga=raga)
    scores = library.evaluate("raga").scores["raga"].clustering
    assert (scores.items, scores.groups, scores.hungarian_accuracy, scores.ari) == (6, 3, 1, 1)
    assert "Davies-Bouldin" in vecraga("evaluate", "--of", "raga").out


def test_the_pieces_of_a_concert_fall_into_different_groups(library, music, tmp_path):
    pieces = [decode(music / "Low voice" / f"{raga}.wav") for raga in ("Mohanam", "Mayamalavagaula")]
    write_wav(concert := tmp_path / "concert.wav", np.concatenate(pieces))
    library.ingest(concert)
    library.label(concert, tonic=138.6, end_s=32)
    library.label(concert, tonic=139.0, start_s=32)
    found = library.discover(k=3)
    group = group_of(found, "Mohanam")
    assert "concert" in stems(group) and "concert" in stems(group_of(found, "Mayamalavagaula"))
    library.label(f"group:{group.id}", raga="Mohanam")
    (named,) = (label for label in labels_by_file(library)[str(concert.resolve())] if label.kind == "raga")
    assert (named.start_s, round(named.end_s)) == (0, 32)


def test_clearing_a_group_leaves_direct_labels(library):
    group = library.discover(k=3).clusters[0]
    library.label(f"group:{group.id}", raga="Bilahari")
    library.label(group.recordings[0].path, raga="Kalyani", singer="Asha")
    library.clear_labels(f"group:{group.id}")
    assert [(entry.raga, entry.singer) for entry in library.list(labelled=True)] == [("Kalyani", "Asha")]
