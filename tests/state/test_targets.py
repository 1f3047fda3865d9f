import unicodedata

import pytest

from vecraga.errors import UsageError, VecragaError
from vecraga.formats.patterns import PathPattern
from vecraga.raga.names import name_key, split_singers
from vecraga.state.targets import PathMatcher


@pytest.fixture
def match(tmp_path):
    names = {
        "music/1974/01.mp3": "first",
        "music/1974/Varnam.mp3": "varnam 74",
        "music/1980/Varnam.mp3": "varnam 80",
        "music/1980/tillana.mp3": "tillana",
        "music/Side A.mp3": "side",
        "backup/tillana.mp3": "tillana",
        unicodedata.normalize("NFD", "music/Tōḍi.mp3"): "todi",
    }
    matcher = PathMatcher({str(tmp_path / name): recording for name, recording in names.items()}, str)
    return lambda text, folder="music": matcher.match(text, tmp_path / folder)


@pytest.mark.parametrize(
    ("text", "recording"),
    [
        ("1974/Varnam.mp3", "varnam 74"),
        (r".\1980\VARNAM.MP3", "varnam 80"),
        ("../backup/tillana.mp3", "tillana"),
        ("tillana.mp3", "tillana"),
        ("01.mp3", "first"),
        ("Side\xa0A.mp3", "side"),
        ("Tōḍi.mp3", "todi"),
        (r'"D:\Archive\1980\Varnam.mp3"', "varnam 80"),
        (r"E:\tōḍi.mp3", "todi"),
        ("/Volumes/Tapes/1974/01.mp3", "first"),
    ],
)
def test_paths_as_sheets_hold_them(match, text, recording):
    assert match(text) == match(text, "elsewhere/deep") == recording


def test_an_absolute_path_and_the_sheets_own_folder_settle_namesakes(match, tmp_path):
    assert match(str(tmp_path / "music/1980/Varnam.mp3")) == match("Varnam.mp3", "music/1980") == "varnam 80"


@pytest.mark.parametrize("text", ["Varnam.mp3", r"D:\Other\Varnam.mp3"])
def test_several_matches_are_listed(match, text):
    with pytest.raises(VecragaError, match=r"several.*1974.*1980"):
        match(text)


@pytest.mark.parametrize("text", ["missing.mp3", "1999/tillana.mp3", r"D:\1999\01.mp3", "", "/", "a\0b"])
def test_a_namesake_in_another_folder_is_no_match(match, text):
    with pytest.raises(VecragaError, match="no recording"):
        match(text)


def test_a_file_that_was_never_ingested_does_not_label_its_namesake(match, tmp_path):
    (tmp_path / "tillana.mp3").touch()
    with pytest.raises(VecragaError, match="Ingest it first"):
        match(str(tmp_path / "tillana.mp3"))


@pytest.mark.parametrize(
    ("pattern", "path", "fields"),
    [
        ("{singer}/{raga}/*", "/music/M. S./Todi/a.mp3", {"singer": "M. S.", "raga": "Todi"}),
        ("{singer}/{raga}/", r"C:\music\Amir Khan\Marwa\a.mp3", {"singer": "Amir Khan", "raga": "Marwa"}),
        ("{singer} - {raga}.mp3", "/a/D. V. P. - Shree.MP3", {"singer": "D. V. P.", "raga": "Shree"}),
        ("{Raga}_{tonic}", "/a/Todi_146.8.flac", {"raga": "Todi", "tonic": "146.8"}),
        ("music/{tradition}/**/*", "/music/carnatic/a/b/c.mp3", {"tradition": "carnatic"}),
        ("* ({content}).wav", "/a/talk (speech).wav", {"content": "speech"}),
        ("{singer} - {raga}.mp3", "/a - b/c.mp3", None),
        ("{singer}/{raga}/*", "/Todi/a.mp3", None),
    ],
)
def test_patterns_match_the_end_of_a_path(pattern, path, fields):
    assert PathPattern(pattern).fields(path) == fields


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("{artist}/*", "unknown field {artist}"),
        ("*", "no field"),
        ("{raga/*", "partner"),
        ("{raga}/{raga}", "twice"),
    ],
)
def test_a_wrong_pattern_names_the_fault(pattern, reason):
    with pytest.raises(UsageError, match=reason):
        PathPattern(pattern)


def test_spellings_of_one_singer_share_a_key():
    assert name_key("arijit singh") == name_key("Arijit  Singh ")
    assert len({name_key(f"{initials} Subbulakshmi") for initials in ("M.S.", "M. S.", "MS")}) == 1
    assert name_key("राम") != name_key("रमा")
    assert name_key("T. M. Krishna") != name_key("T. N. Krishna")


def test_semicolons_part_singers():
    assert split_singers(" Ranjani ;Gayatri; ranjani;") == ("Ranjani", "Gayatri")
    assert split_singers("Khan, Amir") == ("Khan, Amir",)
