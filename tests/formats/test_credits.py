import mutagen
import mutagen.id3
import pytest
from media import encode, tone

from vecraga.audio.decode import identify
from vecraga.formats.credits import Credits


def singers(artist, composer="", elsewhere=()):
    tags = {"artist": artist, "composer": composer}
    return Credits([tags, *({"artist": other} for other in elsewhere)]).singers(tags)


@pytest.mark.parametrize(
    "between",
    ["/", " / ", ", ", ",", " & ", " and ", ";", " | ", " + ", " feat. ", " Ft ", " featuring ", " with "],
)
@pytest.mark.parametrize(
    "names",
    [
        ["Asha Bhosle", "Kishore Kumar"],
        ["Ranjani", "Gayatri"],
        ["S.P. Balasubrahmanyam", "S. Janaki"],
        ["Hariharan", "K.S.Chithra"],
        ["Shreya Ghoshal", "KK"],
        ["A", "B"],
        ["லதா", "बाला"],
    ],
)
def test_credits_are_split(names, between):
    assert singers(between.join(names)) == names


@pytest.mark.parametrize(
    "name",
    [
        "AC/DC",
        "M.S.Subbulakshmi",
        "Dr.M.Balamuralikrishna",
        "Sankaranarayanan.TV",
        "Shankar-Ehsaan-Loy",
        "Anand Bhate",
        "Taylor Swift",
        "Sammy Davis, Jr.",
        "Ravi s/o Raman",
        "Chithra (Chinna Kuyil)",
        "Rajan & Sajan Mishra",
        "Pt. Rajan & Pt. Sajan Mishra",
    ],
)
def test_one_name_stays_whole(name):
    assert singers(name) == [name]


@pytest.mark.parametrize(
    ("artist", "expected"),
    [
        ("Subbulakshmi, M. S.", ["M. S. Subbulakshmi"]),
        ("Subbulakshmi, MS", ["MS Subbulakshmi"]),
        ("Subbulakshmi, M.S. & Pattammal, D.K.", ["M.S. Subbulakshmi", "D.K. Pattammal"]),
        ("Subbulakshmi, M. S., Radha Viswanathan", ["M. S. Subbulakshmi", "Radha Viswanathan"]),
        ("Asha (feat. Bala)", ["Asha", "Bala"]),
        ("Asha, Bala & Mano; asha", ["Asha", "Bala", "Mano"]),
        ("Asha (Vocal), Bala (Violin, Viola)", ["Asha"]),
        ("Nusrat Fateh Ali Khan & Party", ["Nusrat Fateh Ali Khan"]),
        ("AC/DC/Asha", ["AC/DC", "Asha"]),
        ("N/A", []),
        ("Unknown Artist - SomeSite.com", []),
        ("", []),
    ],
)
def test_credits_as_people_write_them(artist, expected):
    assert singers(artist) == expected


@pytest.mark.parametrize(
    "site", ["www.SomeSite.com", "SomeSite.Com", "https://some-site.in/songs", "Songs.PK", "Site.co.in"]
)
@pytest.mark.parametrize("form", ["{} - {}", "{}-{}", "{} {}", "{} ({})", "{} [{}]", "{} :: {} ::", "{}, {}"])
def test_site_names_are_dropped(site, form):
    assert singers(form.format("Asha Bhosle", site)) == singers(f"[{site}] Asha Bhosle") == ["Asha Bhosle"]
    assert singers(site) == singers(f"Downloaded from {site}") == singers("Mr-Site.com") == []


def test_other_tags_settle_whether_a_surname_is_shared():
    assert singers("Mano & Unni Menon", elsewhere=["Mano, Chithra"]) == ["Mano", "Unni Menon"]
    duo = "Rajan & Sajan Mishra"
    assert singers("Rajan and Sajan Mishra", elsewhere=["Sajan Mishra"]) == [duo]
    assert singers(duo, elsewhere=["Pt. Rajan Mishra"]) == ["Rajan Mishra", "Sajan Mishra"]


def test_the_composer_is_not_a_singer():
    assert singers("A.R.Rahman, Chithra", composer="A. R. Rahman - SomeSite.com") == ["Chithra"]
    assert singers("Tyagaraja", composer="Sri Tyāgarāja") == []


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp3", "libmp3lame"), ("a.flac", "flac"), ("a.opus", "libopus"), ("a.m4a", "aac")]
)
def test_every_value_of_a_list_is_read(tmp_path, name, codec):
    path = encode(tmp_path / name, tone(), codec=codec, rate=48000)
    if codec == "aac":
        tagged = mutagen.File(path)
        tagged.update({"©ART": ["Asha", "बाला"], "©wrt": ["One", "Two"]})
    else:
        tagged = mutagen.File(path, easy=True)
        tagged.update({"artist": ["Asha", "बाला"], "composer": ["One", "Two"]})
    tagged.save()
    assert identify(path).tags == {"artist": "Asha; बाला", "composer": "One; Two"}


def test_the_copy_of_a_name_in_an_older_tag_is_not_another_singer(tmp_path):
    path, name = (
        encode(tmp_path / "a.mp3", tone(), codec="libmp3lame"),
        "Semmangudi Radhakrishna Srinivasa Iyer",
    )
    tags = mutagen.id3.ID3()
    tags.add(mutagen.id3.TPE1(text=name))
    tags.save(path, v1=2)
    assert identify(path).tags["artist"] == name
    path = encode(tmp_path / "a.wav", tone(), codec="pcm_s16le", tags={"artist": "????"})
    tagged = mutagen.File(path)
    tagged["TPE1"] = mutagen.id3.TPE1(text="बाला")
    tagged.save()
    assert ";" not in identify(path).tags["artist"]
    tagged["TPE1"] = mutagen.id3.TPE1(text=["Asha", "बाला"])
    tagged.save()
    assert identify(path).tags["artist"] == "Asha; बाला"


def test_ingest_labels_each_singer_and_sums_up_what_it_did(library, tmp_path):
    credited = ["Asha/Bala", "Bala & Asha", "Asha - SomeSite.com", "www.SomeSite.com", "Tyagaraja"]
    for number, artist in enumerate(credited):
        tags = {"artist": artist, "composer": "Tyagaraja"}
        encode(tmp_path / f"tagged/{number}.flac", tone(200 + number), codec="flac", tags=tags)
    report = library.ingest(tmp_path / "tagged", singer_from_tags=True, workers=1)
    assert (report.ok, library.info().singers) == (True, {"Asha": 3, "Bala": 2})
    assert report.notes == [
        "Artist tags were split into several singers in 2 file(s), such as 'Asha/Bala', 'Bala & Asha'.",
        "Site names were dropped from artist tags in 2 file(s), such as 'SomeSite.com', 'www.SomeSite.com'.",
        "Names that the composer tag also holds were not taken as singers in 1 file(s), such as 'Tyagaraja'.",
    ]


def test_a_surname_before_a_given_name_is_settled_by_other_tags_or_reported():
    assert singers("Joshi, Bhimsen", elsewhere=["Pt. Bhimsen Joshi"]) == ["Bhimsen Joshi"]
    credits = Credits([])
    assert credits.singers({"artist": "Joshi, Bhimsen"}) == ["Joshi", "Bhimsen"]
    assert "may be one name" in credits.notes()[-1]
