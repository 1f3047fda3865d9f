"""Random sequences of everyday work, checked against a plain model of what the person said."""

import csv
import itertools
from copy import deepcopy

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from media import encode

from vecraga import Library
from vecraga.audio.wav import write_wav

TAKES = st.integers(0, 2)
SINGERS = st.sampled_from(["Asha", "Bala", "Chitra"])
CODECS = st.sampled_from([("flac", "flac"), ("libmp3lame", "mp3"), ("aac", "m4a")])


class Archivist(RuleBasedStateMachine):
    """`said` holds, for each take that is in the library, its singer and whether that was given to the file."""

    def __init__(self, root, takes):
        super().__init__()
        self.folder, self.sheet, self.takes = root / "music", root / "sheet.csv", takes
        self.library, self.numbers = Library(root / "library"), itertools.count()
        self.paths, self.said, self.removed, self.past, self.future = {}, {}, {}, [], []
        self.exported = self.edited = None

    def ingest(self, target):
        self.library.ingest(target)
        self.past, self.future = [], []

    def change(self, action):
        before, operations = deepcopy((self.said, self.removed)), len(self.library.history())
        action()
        if len(self.library.history()) > operations:
            self.past.append(before)
            self.future = []

    @initialize()
    def start(self):
        self.folder.mkdir(parents=True)
        for take, samples in enumerate(self.takes):
            self.paths[take], self.said[take] = self.folder / f"{take}.wav", (None, False)
            write_wav(self.paths[take], samples)
        self.ingest(self.folder)

    @rule()
    def ingest_the_folder(self):
        self.ingest(self.folder)

    @rule(take=TAKES)
    def ingest_a_file(self, take):
        self.ingest(self.paths[take])
        if take in self.removed:
            self.said[take] = self.removed.pop(take)

    @rule(take=TAKES)
    def move(self, take):
        old = self.paths[take]
        self.paths[take] = old.rename(old.with_stem(f"moved {next(self.numbers)}"))
        self.ingest(self.folder)

    @rule(take=TAKES, codec=CODECS)
    def convert(self, take, codec):
        if take in self.said:
            self.paths[take].unlink()
            path = self.folder / f"converted {next(self.numbers)}.{codec[1]}"
            self.paths[take] = encode(path, self.takes[take], codec=codec[0])
            self.ingest(self.folder)

    @rule(take=TAKES, singer=SINGERS)
    def label_a_file(self, take, singer):
        if take in self.said:
            self.change(lambda: self.library.label(self.paths[take], singer=singer))
            self.said[take] = (singer, True)

    @precondition(lambda self: self.said)
    @rule(singer=SINGERS, replace=st.booleans())
    def label_the_folder(self, singer, replace):
        self.change(lambda: self.library.label(self.folder, singer=singer, replace=replace))
        self.said |= {take: (singer, False) for take, said in self.said.items() if replace or not said[1]}

    @rule(take=TAKES)
    def remove(self, take):
        if take in self.said:
            self.change(lambda: self.library.remove(self.paths[take]))
            self.removed[take] = self.said.pop(take)

    @precondition(lambda self: self.said)
    @rule()
    def export(self):
        self.sheet.unlink(missing_ok=True)
        self.library.export(self.sheet)
        self.exported = {take: (str(self.paths[take]), singer) for take, (singer, _) in self.said.items()}
        self.edited = {}

    @precondition(lambda self: self.exported)
    @rule(take=TAKES, singer=SINGERS)
    def edit(self, take, singer):
        if take in self.exported:
            with self.sheet.open(encoding="utf-8-sig", newline="") as file:
                rows = list(csv.DictReader(file))
            with self.sheet.open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, rows[0])
                writer.writeheader()
                path = self.exported[take][0]
                writer.writerows(row | {"singer": singer} if row["path"] == path else row for row in rows)
            self.edited[take] = singer

    @precondition(lambda self: self.exported)
    @rule()
    def import_the_sheet(self):
        self.change(lambda: self.library.label_from(self.sheet))
        for take, singer in self.edited.items():
            was = self.exported[take][1]
            if take in self.said and singer != was and self.said[take][0] == was:
                self.said[take] = (singer, True)

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        self.library.undo()
        self.future.append((self.said, self.removed))
        self.said, self.removed = self.past.pop()

    @precondition(lambda self: self.future)
    @rule()
    def redo(self):
        self.library.redo()
        self.past.append((self.said, self.removed))
        self.said, self.removed = self.future.pop()

    @invariant()
    def the_library_holds_what_was_said(self):
        held = sorted((entry.path, entry.singer) for entry in self.library.list())
        assert held == sorted((str(self.paths[take]), singer) for take, (singer, _) in self.said.items())

    def teardown(self):
        assert not self.library.exists or self.library.check().ok


def test_no_label_is_lost_or_misplaced(tmp_path_factory, takes, in_process):
    run_state_machine_as_test(
        lambda: Archivist(tmp_path_factory.mktemp("archive").resolve(), takes),
        settings=settings(
            max_examples=12,
            stateful_step_count=30,
            derandomize=True,
            phases=[Phase.generate],  # shrinking a failure would take minutes
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
