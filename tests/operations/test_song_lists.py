"""Song lists, cue sheets and chapters."""

import re
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest
from states import CATALOGUED, songs

from vecraga import Library, VecragaError
from vecraga.learning.song_order import Doubt, Pieces, place_songs

ROWS = ["One,Kalyani", "Two,Mayamalavagaula", "Three,Mohanam"]
CUE = """REM DATE 1974
PERFORMER "Zoë"
TITLE "A concert"
FILE "C:\\Rips\\tape.flac" WAVE
  TRACK 01 AUDIO
    TITLE "One"
    REM RAGA Kalyani
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Two"
    rem raga "Mayamalavagaula"
    INDEX 00 00:32:00
    INDEX 01 00:34:00
  TRACK 03 AUDIO
    TITLE "Three"
    REM RAGA "Mohanam"
    INDEX 01 01:10:00
"""


@pytest.fixture
def write(tmp_path):
    def write(*lines):
        (tmp_path / "list.csv").write_text("\n".join(lines))
        return tmp_path / "list.csv"

    return write


def test_a_list_without_times_places_its_songs_once(concert, tape, write, vecraga):
    assert vecraga("label", tape, "--from", write("Song,Ragam", *ROWS)).code == 0
    assert [song[2:] for song in songs(concert)] == [song[2:] for song in CATALOGUED]
    assert [song[0] for song in songs(concert)] == pytest.approx([0, 34, 70], abs=3)
    assert concert.list()[0].items[0].fields == {"title": "One"}
    concert.label_from(write("Song,Ragam", *ROWS), target=tape)
    assert len(concert.history()) == 2


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([f"tape.wav,{row}" for row in [*ROWS, "Four,Todi", "Five,Saveri"]], "It has 5 songs"),
        ([f"tape.wav,{row}" for row in ROWS[::2]], "may be a song that the list lacks"),
        ([f"tape.wav,{row}" for row in ROWS[::-1]], "the other way round"),
        (["tape.wav,Uno,Kalyani", "tape.wav,Two,Todi", ",Three,Mohanam"], "Correct the row"),
        (["tape.wav,Uno,Kalyani", "tpe.wav,Dos,Todi"], "Correct the row"),
        (["tape.wav,Uno,,0:00", "tape.wav,Dos,,0;34", "tape.wav,Tres,,1:10"], "Correct the row"),
        (["tape.wav,Uno,,0:00", "tape.wav,Dos,,34:00", "tape.wav,Tres,,1:10"], "Correct the row"),
        (['"tape.wav,Uno,,0:00', "tape.wav,Dos,,0:34", "tape.wav,Tres,,1:10"], "Correct the row"),
        (
            [f"tape.wav,{ROWS[0]},0:00", f"tape.wav,{ROWS[1]}", f"tape.wav,{ROWS[2]},1:10"],
            "to all, or to none",
        ),
    ],
)
def test_a_list_that_does_not_fit_says_why_and_changes_nothing(catalogued, write, rows, reason):
    before = catalogued.history()
    assert reason in catalogued.label_from(write("path,title,raga,start", *rows)).problems[-1]
    assert catalogued.history() == before


def test_replace_takes_a_list_whatever_is_heard(catalogued, tape, write):
    catalogued.label_from(write("title,raga", *ROWS[::-1]), target=tape, replace=True)
    assert [song[2] for song in songs(catalogued)] == ["Three", "Two", "One"]


def test_ragas_place_a_cut_that_was_missed_and_remove_a_false_one():
    heard = np.repeat([0, 1, 2], 8)
    starts_item = np.isin(np.arange(24), [0, 8, 12])
    log_chances = np.log(np.where(heard[:, None] == np.arange(40), 0.5, 0.01))
    pieces = Pieces(np.full(24, 10.0), log_chances, 2.0 * starts_item, starts_item)
    assert place_songs(pieces, [0, 1, 2]) == [0, 8, 16]
    assert place_songs(pieces, [None] * 3) == [0, 8, 12]
    assert isinstance(place_songs(pieces, [None] * 4), Doubt)


def test_a_song_with_only_a_start_lasts_until_the_next(catalogued, tape, write):
    catalogued.clear_labels(tape)
    catalogued.label_from(write("start,title,raga", "0:50,B,", "0:00,A,Todi"), target=tape)
    assert songs(catalogued) == [(0, 50, "A", "Todi"), (50, 104, "B", None)]


def test_the_pause_between_two_songs_is_no_item(catalogued, tape, write):
    catalogued.clear_labels(tape, kinds=["item", "title", "raga"])
    catalogued.cut(tape, at_s=[20], join_s=[song[0] for song in songs(catalogued)[1:]])
    catalogued.label_from(write("start,end,title", "0,32,A", "36,104,B"), target=tape)
    assert [song[:3] for song in songs(catalogued)] == [(0, 32, "A"), (36, 104, "B")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_cue_sheet_beside_the_audio_is_read_and_does_not_undo_corrections(
    concert, tape, tmp_path, in_process, encoding
):
    (folder := tmp_path / "music").mkdir()
    audio = shutil.copy(tape, folder)
    (folder / "tape.cue").write_text(CUE, encoding, newline="\r\n")
    concert.ingest(target := folder if encoding == "cp1252" else audio)
    (entry,) = concert.list()
    assert (songs(concert), entry.singer, entry.items[0].cut_by) == (CATALOGUED, "Zoë", "cue")
    assert entry.items[1].fields == {"date": "1974", "album": "A concert", "title": "Two"}
    concert.cut(audio, at_s=[33], join_s=[34])
    concert.label(audio, fields={"title": "Mine"}, item=1)
    concert.ingest(target)
    assert (songs(concert)[0], concert.undoable().command) == ((0, 33, "Mine", "Kalyani"), "label")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("01:10:00", "00:10:00", "does not start after"),
        ("01:10:00", "1.10", "minutes, seconds and frames"),
        ("    INDEX 01 00:34:00\n", "", "no INDEX 01"),
        ("01:10:00", "09:10:00", "past the end"),
        (r"01 (..:..):00", r"01 00:\1", "write 1:02:03 as 62:03:00"),
    ],
)
def test_a_faulty_cue_sheet_changes_nothing(concert, tape, tmp_path, vecraga, old, new, reason):
    (cue := tmp_path / "a.cue").write_text(re.sub(old, new, CUE), "utf-8")
    run = vecraga("label", tape, "--from", cue)
    assert (run.code, reason in run.err, len(concert.history())) == (1, True, 1)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac")])
def test_chapters_become_items(takes, tmp_path, in_process, name, codec):
    frame = av.AudioFrame.from_ndarray(takes[0][None], "fltp", "mono")
    frame.sample_rate, frame.pts = 16000, 0
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, rate=16000, layout="mono")
        chapters = [(0, 3000, "வர்ணம்"), (3000, 8000, "Chapter 2")]
        container.set_chapters(
            [
                {
                    "id": start,
                    "start": start,
                    "end": end,
                    "time_base": Fraction(1, 1000),
                    "metadata": {"title": title},
                }
                for start, end, title in chapters
            ]
        )
        container.mux(stream.encode(frame) + stream.encode(None))
    Library().ingest(tmp_path / name)
    assert [(song[0], song[2]) for song in songs(Library())] == [(0, "வர்ணம்"), (3, None)]


def test_a_file_without_chapters_says_so(concert, tape):
    with pytest.raises(VecragaError, match="no chapters"):
        concert.label_from(tape)


@pytest.mark.parametrize(
    ("title", "reason"),
    [
        (b"???? ??????", "plain CSV"),
        (b"?a?kar?", "plain CSV"),
        ("தோடி".encode(), "mixes UTF-8"),
        ("Śaṅkarī".encode(), "mixes UTF-8"),
        ("க்".encode(), "mixes UTF-8"),
    ],
)
def test_text_that_was_damaged_in_saving_is_refused(catalogued, tape, tmp_path, title, reason):
    (tmp_path / "a.csv").write_bytes(b"title\nUno\n" + title + b"\ncaf\xe9")
    (tmp_path / "a.cue").write_bytes(CUE.encode("cp1252").replace(b"Two", title))
    for name in ("a.csv", "a.cue"):
        assert reason in catalogued.label_from(tmp_path / name, target=tape).problems[0]
        assert songs(catalogued) == CATALOGUED


def test_real_question_marks_are_kept(catalogued, tape, write):
    titles = ["Enna Thavam?", "Who ? Me??", "Live 19?? (watch?v=a)"]
    assert catalogued.label_from(write("title", *titles), target=tape).problems == []
    assert [song[2] for song in songs(catalogued)] == titles


def test_a_folder_of_cue_sheets_is_read_and_each_fault_is_told_once(concert, tmp_path):
    (folder := tmp_path / "cues").mkdir()
    with pytest.raises(VecragaError, match="no cue sheet"):
        concert.label_from(folder)
    for name, text in {
        "a": "",
        "b": CUE,
        "c": CUE.replace("tape.flac", "tape.wav").replace("C:\\Rips\\", ""),
    }.items():
        (folder / f"{name}.cue").write_text(text, "utf-8")
    empty, unmatched = concert.label_from(folder).problems
    assert "no TRACK" in empty and "label FILE --from b.cue" in unmatched
    assert songs(concert) == CATALOGUED


@pytest.mark.parametrize(
    "rows",
    [
        ["tape.wav,Uno,Asha", '"""",Dos,-do-', "ditto,Tres,”"],
        ["tape.wav,Uno,Asha", '",Dos,"Asha"', '",Tres,Asha'],
        ["tape.wav,,Asha", ",Uno", ",Dos", ",Tres"],
    ],
    ids=["ditto marks", "bare quotes", "the file on a row of its own"],
)
def test_a_list_need_not_repeat_itself(catalogued, write, rows):
    assert catalogued.label_from(write("path,title,singer", *rows)).problems == []
    items = catalogued.list()[0].items
    assert [(item.title, item.singer.value) for item in items] == [
        ("Uno", "Asha"),
        ("Dos", "Asha"),
        ("Tres", "Asha"),
    ]


def test_a_file_that_is_not_in_the_library_does_not_hold_up_another(catalogued, write):
    sheet = write("path,title", "tape.wav,Uno", "tape.wav,Dos", "tape.wav,Tres", "other.wav,Solo")
    assert len(catalogued.label_from(sheet).problems) == 1
    assert [song[2] for song in songs(catalogued)] == ["Uno", "Dos", "Tres"]


@pytest.mark.parametrize("starts", [("0.00", "0.34", "1.10"), ("0", "0,34", "1,1"), ("0:00", "0:34", "1.10")])
def test_minutes_with_a_dot_are_refused(catalogued, tape, write, starts):
    sheet = write("title;start", *(f"Song;{start}" for start in starts))
    (problem,) = catalogued.label_from(sheet, target=tape).problems
    assert re.search("Write (0:34|1:10)", problem) and songs(catalogued) == CATALOGUED


@pytest.mark.parametrize(("heading", "starts"), [("start", (0, 12.5, 70.25)), ("start_s", (0, 1.5))])
def test_decimal_seconds_are_taken(catalogued, tape, write, heading, starts):
    sheet = write(f"title,{heading}", *(f"At {start},{start}" for start in starts))
    assert catalogued.label_from(sheet, target=tape).problems == []
    assert [item.title for item in catalogued.list()[0].items] == [f"At {start}" for start in starts]
