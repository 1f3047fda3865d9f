"""A library of format 2 must open, whole, in every later version. Never regenerate `format-2.zip`.

It holds one synthetic performance, with a raga and a title on a span that is not an item.
"""

import shutil
from pathlib import Path

from states import songs

from vecraga import Library
from vecraga.store.manifest import FORMAT


def test_it_opens_with_its_labels_and_can_be_cut(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "format-2.zip", tmp_path)
    old = Library(tmp_path / "library")
    assert (old.info().format, old.check().ok) == (2, True)
    (entry,) = old.list(search="varnam")
    assert (entry.singer, entry.metadata) == ("Asha", {"Title": "Varnam"})
    old.cut(entry.path, at_s=[5, 20])
    old.label(entry.path, fields={"title": "Kriti"}, item=3)
    assert songs(old) == [(0, 5, None, None), (5, 20, "Varnam", "Kalyani"), (20, 32, "Kriti", None)]
    assert (old.info().format, old.list()[0].metadata) == (FORMAT, {"Title": "Varnam; Kriti"})
