import math
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.label_rules import SOURCE_RANKS, UNCHECKED_SOURCES
from vecraga.state.labels import Label, in_force


def spans(library):
    return [(label.value, label.start_s, label.end_s) for entry in library.list() for label in entry.labels]


@pytest.fixture
def path(music):
    return music / "Low voice/Mohanam.wav"


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "a", "b"]),
            st.integers(0, 6),
            st.integers(1, 4),
            st.sampled_from(list(SOURCE_RANKS)),
        ),
        max_size=7,
    )
)
def test_labels_in_force_agree_with_painting_second_by_second(events):
    painted = {}
    for value, start, length, source in events:
        for second in range(start, start + length):
            old_source = painted.get(second, ["round"])[0]
            if value and SOURCE_RANKS[source] >= SOURCE_RANKS[old_source]:
                painted[second] = (source, value)
            elif not value and (source not in UNCHECKED_SOURCES or old_source in (source, "round")):
                painted.pop(second, None)
    log = [
        Label("r", "raga", (value,) if value else (), start, start + length, source)
        for value, start, length, source in events
    ]
    found = [
        (second, label.values[0])
        for label in in_force(log).get("r", [])
        for second in range(*map(int, label.span))
    ]
    assert found == sorted((second, value) for second, (_, value) in painted.items())


def test_a_span_covers_part_of_a_label_and_undo_goes_back_step_by_step(library, path, vecraga):
    vecraga("label", path, "--raga", "mōhanam")
    vecraga("label", path, "--raga", "Kalyani", "--start", "0:10", "--end", "20")
    vecraga("label", path, "--clear", "--start", "30")
    assert spans(library) == [("Mohanam", 0, 10), ("Kalyani", 10, 20), ("Mohanam", 20, 30)]
    assert "cleared" in vecraga("undo").out
    assert "Kalyani" in vecraga("undo").out
    assert spans(library) == [("Mohanam", 0, 32)]
    assert [entry["undone"] for entry in vecraga("history", "--json").json] == [
        False,
        False,
        True,
        True,
        False,
        False,
    ]


def test_undoing_an_ingest_needs_yes(library, vecraga):
    assert (vecraga("undo").code, len(library.list())) == (1, 6)
    assert (vecraga("undo", "--yes").code, library.list()) == (0, [])
    assert "nothing to undo" in vecraga("undo").err


def test_a_new_label_counts_from_the_next_query(library, music, song):
    assert library.query(song).singer.candidates == []
    library.label(music / "Low voice", singer="Bala")
    library.label(music / "High voice", singer="Asha")
    library.label([music / "Low voice/Mohanam.wav", music / "High voice/Mohanam.wav"], raga="My Own Raga")
    result = library.query(song)
    assert (result.singer.name, result.raga.candidates[0].name) == ("Bala", "My Own Raga")
    library.undo()
    assert "My Own Raga" not in [candidate.name for candidate in library.query(song).raga.candidates]


def test_a_span_shorter_than_a_window_still_teaches(library, music, path):
    library.label(path, singer="Bala", raga="Short One", start_s=2, end_s=12)
    result = library.query(path, start_s=12, end_s=30)
    assert (result.singer.candidates[0].name, result.raga.candidates[0].name) == ("Bala", "Short One")


def test_a_corrected_tonic_changes_the_vectors_without_audio(library, path, monkeypatch):
    monkeypatch.setattr("vecraga.audio.decode.decode_blocks", None)
    before = library.query(path)
    library.label(path, tonic="E3")
    after = library.query(path)
    assert after.tonic_hz == pytest.approx(164.8, abs=0.1)
    assert after.raga.candidates[0].key != before.raga.candidates[0].key
    assert library.list(search="low voice/mohanam")[0].items[0].tonic_hz == after.tonic_hz
    library.undo()
    assert library.query(path) == before


def test_speech_leaves_the_indexes(library, path, music):
    library.label(path, content="speech")
    result = library.query(path)
    assert {segment.content for segment in result.segments} <= {"speech", "silence"}
    assert (result.tonic_hz, result.raga.candidates, result.similar) == (None, [], [])
    assert str(path) not in [
        passage.path for passage in library.query(music / "High voice/Mohanam.wav").similar
    ]


def test_labels_outlive_remove_and_the_file_is_left_alone(library, path, music, vecraga):
    library.label(path, singer="Bala")
    assert vecraga("remove", path).code == 0
    assert (len(library.list()), path.exists(), library.info().singers) == (5, True, {})
    assert str(path) not in [
        passage.path for passage in library.query(music / "High voice/Mohanam.wav").similar
    ]
    assert library.ingest(path).added == 0
    assert library.info().singers == {"Bala": 1}


def test_renaming_merges_and_respells(library, music):
    library.label(music / "Low voice", singer="bala", raga="Kalyanii x")
    library.label(music / "High voice", singer=["Balu", "Asha"])
    library.rename("BALA", "Bala")
    library.rename("Balu", "bala")
    library.rename("kalyanii X", "Kalyani")
    assert (library.info().singers, library.info().ragas) == ({"Bala": 6, "Asha": 3}, {"Kalyani": 3})


def test_a_name_of_both_traditions_needs_settling(library, path, vecraga):
    run = vecraga("label", path, "--raga", "Todi", "--singer", "Bala")
    assert (run.code, "Carnatic Todi or Hindustani Todi" in run.err, spans(library)) == (2, True, [])
    assert vecraga("label", path, "--raga", "Todi", "--tradition", "carnatic").code == 0
    assert len(library.list(raga="Hanumatodi", labelled=True)) == 1
    assert library.list(raga="Todi", tradition="hindustani") == []


def test_a_typo_gets_a_hint(library, path):
    assert "Did you mean Shankarabharanam?" in library.label(path, raga="Shankarabaranm").notes[0]


def test_rows_that_disagree_are_reported(library, music, tmp_path):
    library.ingest(shutil.copy(music / "Low voice/Kalyani.wav", tmp_path / "copy.wav"))
    (sheet := tmp_path / "s.csv").write_text("path,raga\nLow voice/Kalyani.wav,Kalyani\ncopy.wav,Hindolam\n")
    assert "line 3: the same audio has another raga from line 2" in library.label_from(sheet).problems[0]


@pytest.mark.parametrize(
    "wrong",
    [
        {"start_s": 40},
        {"start_s": 5, "end_s": 5},
        {"end_s": math.nan},
        {"tonic": "H9"},
        {"content": "jazz"},
        {"raga": " "},
    ],
)
def test_a_wrong_label_changes_nothing(library, path, wrong):
    with pytest.raises(UsageError):
        library.label(path, singer="Bala", **wrong)
    assert len(library.history()) == 1


def test_an_unknown_target_is_reported_and_the_rest_is_labelled(library, path, song, vecraga):
    run = vecraga("label", song, path, "--singer", "Bala")
    assert (run.code, "song.wav is not in the library" in run.err, library.info().singers) == (
        1,
        True,
        {"Bala": 1},
    )


def test_names_cannot_steer_the_terminal(library, path, vecraga):
    library.label(path, singer="[bold]A\x1b[2J")
    assert "[bold]A\\x1b[2J" in vecraga("list").out


def test_a_sheet_says_what_it_replaces_and_which_columns_are_no_labels(library, music, tmp_path):
    library.label(music / "Low voice/Kalyani.wav", singer="Asha")
    (sheet := tmp_path / "s.csv").write_text(
        "path,Raaga,singer,From\nLow voice/Kalyani.wav,Kalyani,Bala,0:10\n"
    )
    report = library.label_from(sheet)
    (columns,), (replaced,) = report.notes, report.listing
    assert "not as labels: From." in columns
    assert replaced.endswith("singer Asha is replaced by Bala.")
    assert [entry.raga for entry in library.list(labelled=True)] == ["Kalyani"]


def test_importing_a_sheet_again_replaces_nothing(library, tmp_path):
    rows = "path,singer,start,end\nLow voice/Kalyani.wav,Asha,,\nLow voice/Kalyani.wav,Bala,5,10\n"
    (sheet := tmp_path / "s.csv").write_text(rows)
    assert [library.label_from(sheet).listing for _ in range(2)] == [[], []]


def test_unknown_is_nobodys_name(library, music, vecraga, tmp_path):
    assert vecraga("label", music, "--singer", "Unknown").code == 2
    shutil.copytree(music / "Low voice", tmp_path / "more/Unknown")
    assert library.ingest(tmp_path / "more", pattern="{singer}/{raga}.wav").ok
    assert (library.info().singers, len(library.info().ragas)) == ({}, 3)


def test_a_label_on_part_of_an_item_is_shown_with_its_span(library, music, vecraga):
    run = vecraga("label", music / "Low voice/Kalyani.wav", "--singer", "Asha", "--start", "2", "--end", "9")
    assert "from 0:02 to 0:09" in run.out
    assert "Asha [0:02-0:09]" in vecraga("list").out


def test_removing_a_copy_leaves_the_original(library, music, tmp_path):
    original, copy = music / "Low voice/Kalyani.wav", tmp_path.resolve() / "copy.wav"
    library.ingest(shutil.copy(original, copy))
    assert library.remove(copy).removed == [str(copy)]
    assert [str(original)] in [entry.paths for entry in library.list()]
    library.remove(original)
    assert len(library.list()) == 5


def test_a_name_of_a_singer_and_a_raga_is_renamed_as_one_of_them(library, path, vecraga):
    library.label(path, singer="Ranjani", raga="Ranjani")
    run = vecraga("label", "--rename", "Ranjani", "Gayatri")
    assert (run.code, "--only singer" in run.err) == (2, True)
    assert vecraga("label", "--rename", "Ranjani", "Gayatri", "--only", "title").code == 2
    assert vecraga("label", "--rename", "Ranjani", "Gayatri", "--only", "singer").code == 0
    assert (library.info().singers, library.info().ragas) == ({"Gayatri": 1}, {"Ranjani": 1})


def test_namesakes_of_two_traditions_are_counted_and_renamed_apart(library, music):
    library.label(music / "Low voice", raga="Carnatic Bhairavi")
    library.label(music / "High voice", raga="Hindustani Bhairavi")
    assert library.info().ragas == {"Carnatic Bhairavi": 3, "Hindustani Bhairavi": 3}
    with pytest.raises(AmbiguousRaga):
        library.rename("Bhairavi", "Malkauns")
    library.rename("Bhairavi", "Malkauns", tradition="hindustani")
    assert library.info().ragas == {"Carnatic Bhairavi": 3, "Malkauns": 3}


def test_a_new_name_is_read_as_in_a_label(library, path):
    library.label(path, singer="Duo", raga="Kalyani")
    for old, new in [("Duo", "unknown"), ("Duo", "Asha; n/a"), ("Kalyani", "Unknown")]:
        with pytest.raises(UsageError, match="not a name"):
            library.rename(old, new)
    library.rename("Duo", "Asha; Bala")
    assert library.info().singers == {"Asha": 1, "Bala": 1}


def test_what_is_meant_for_a_part_does_not_label_the_whole(catalogued, tape, vecraga):
    revision = catalogued.revision()
    assert vecraga("label", "group:1", "--copy-from", tape).code == 2
    assert vecraga("label", tape, "--tradition", "hindustani", "--start", 40).code == 2
    assert vecraga("label", tape, "--tradition", "hindustani", "--item", 1).code == 2
    assert catalogued.revision() == revision
