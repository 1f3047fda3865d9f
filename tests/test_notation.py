import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vecraga.errors import UsageError
from vecraga.notation import (
    HIGHEST_TONIC_HZ,
    LOWEST_TONIC_HZ,
    format_time,
    note_name,
    parse_time_s,
    parse_tonic_hz,
)

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("seconds", "texts"),
    [
        (83, "83| 83 |1:23|01:23|0:01:23|83 s|1m23s|1 min 23 sec|८३|83.0"),
        (83.5, "83,5|83.5|1:23.5|00:01:23,500"),
        (3723, "1:02:03|62:03|1h2m3s"),
    ],
)
def test_times_as_people_type_them(seconds, texts):
    assert {parse_time_s(text) for text in texts.split("|")} == {seconds}


@pytest.mark.parametrize("text", ["", "-3", "nan", "inf", "1:75", "1:60:00", "1:2:3:4", "1:23 AM", "9" * 400])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(UsageError, match="not a time"):
        parse_time_s(text)


def test_a_comma_that_may_group_thousands_is_not_guessed():
    with pytest.raises(UsageError, match=r"1234 or 1\.234"):
        parse_time_s("1,234")


def test_times_are_shown_to_the_second():
    assert [format_time(seconds) for seconds in (0, 59.6, 83, 3723)] == ["0:00", "1:00", "1:23", "1:02:03"]


@seeded
@given(st.floats(0, 200_000))
def test_a_shown_time_reads_back(seconds):
    assert abs(parse_time_s(format_time(seconds)) - seconds) <= 0.5


@pytest.mark.parametrize(
    ("hz", "texts"),
    [
        (138.59, "C#3|Db3|C♯3|D♭3|c#|C sharp 3|db3|1.5 kattai|Kali 1"),
        (146.8, "146.8|146,8 Hz|146.8hz"),
        (233.08, "Bb3|bb|A#3"),
        (246.94, "B|b3|Cb4|safed 7|7 kattai"),
        (440, "A4"),
    ],
)
def test_tonics_as_people_type_them(hz, texts):
    for text in texts.split("|"):
        assert parse_tonic_hz(text) == pytest.approx(hz, abs=0.01)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("H3", "not a tonic"), ("", "not a tonic"), ("nan", "not a tonic"), ("1.5", "range"), ("C9", "range")],
)
def test_a_wrong_tonic_names_the_fault(text, reason):
    with pytest.raises(UsageError, match=reason):
        parse_tonic_hz(text)


@seeded
@given(st.floats(LOWEST_TONIC_HZ, HIGHEST_TONIC_HZ))
def test_a_notes_name_reads_back_within_half_a_semitone(hz):
    assert parse_tonic_hz(note_name(hz)) == pytest.approx(hz, rel=0.03)


@pytest.mark.parametrize(
    ("parse", "lowest", "highest"),
    [(parse_time_s, 0, 1e9), (parse_tonic_hz, LOWEST_TONIC_HZ, HIGHEST_TONIC_HZ)],
)
@seeded
@given(text=st.text("0123456789:.,- hmszabC#", max_size=8) | st.text())
def test_any_text_is_in_range_or_refused_by_name(parse, lowest, highest, text):
    try:
        assert lowest <= parse(text) <= highest
    except UsageError as error:
        assert repr(text) in str(error)
