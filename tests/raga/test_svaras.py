import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vecraga.errors import UsageError
from vecraga.raga.svaras import format_svaras, parse_svaras, svara_names, svara_shares

seeded = settings(derandomize=True, deadline=None, database=None)
SA_HZ, SA_CENTS = 110.0, 2400


@pytest.mark.parametrize(
    ("text", "semitones"),
    [
        ("S r R g G m M P d D n N S'", tuple(range(13))),
        ("N.RG, MDNS^", (-1, 2, 4, 6, 9, 11, 12)),
        (".N S | Ṇ Ṡ - R’", (-1, 0, -1, 12, 14)),
        ("s r2 g3 m1 p D2 N3. S'", (0, 2, 4, 5, 7, 9, -1, 12)),
        ("G1R3N1D3 R₂", (2, 3, 9, 10, 2)),
        ("Sa Re Ga Ma Pa Dha Ni Sa'", (0, 2, 4, 5, 7, 9, 11, 12)),
        ("sa ri ga pa da. NI", (0, 2, 4, 7, -3, 11)),
        ("Sa re Ga tivra Ma, komal Dha", (0, 1, 4, 6, 8)),
        ("P Dh S'", (7, 9, 12)),
        ("सा कोमल रे ग तीव्र म प शुद्ध ध नी", (0, 1, 4, 6, 7, 9, 11)),
        ("Sa Ri1 Ga3 ma2 Pa", (0, 1, 4, 6, 7)),
    ],
)
def test_typed_phrases(text, semitones):
    assert parse_svaras(text) == semitones


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no svara"),
        ("S X", "'X' is not"),
        ("M3", "'M3' is not"),
        ("S 2", "'2' is not"),
        ("R2 G", "number"),
        ("s r g p d", "the case is meant"),
        ("Sa komal Pa", "'komal Pa' is not"),
    ],
)
def test_a_wrong_phrase_names_the_fault(text, reason):
    with pytest.raises(UsageError, match=reason):
        parse_svaras(text)


@seeded
@given(
    st.lists(st.integers(-24, 35), min_size=1).map(tuple),
    st.sampled_from(["carnatic", "hindustani", None]),
    st.none() | st.integers(1, 72),
)
def test_written_phrases_read_back(semitones, tradition, melakarta):
    assert parse_svaras(format_svaras(semitones, svara_names(tradition, melakarta=melakarta))) == semitones


@seeded
@given(st.text("SrRgGmMPdDnNx123.'^ ,") | st.text())
def test_any_text_is_read_or_refused(text):
    try:
        assert len(parse_svaras(text)) > 0
    except UsageError as error:
        assert "svara" in str(error) or "number" in str(error)


def test_held_notes_outweigh_a_glide_of_the_same_length():
    above_sa = np.concatenate([np.zeros(50), np.tile(np.linspace(0, 700, 10), 10), np.full(50, 700 - 1200)])
    shares = svara_shares(np.append(SA_CENTS + above_sa, np.zeros(30)).astype(np.int16), SA_HZ)
    assert shares.sum() == pytest.approx(1)
    assert shares[[0, 7]] == pytest.approx(0.48, abs=0.02)


@pytest.mark.parametrize("frames", [0, 1, 100])
def test_no_melody_has_no_shares(frames):
    assert svara_shares(np.zeros(frames, np.int16), SA_HZ).tolist() == [0] * 12
