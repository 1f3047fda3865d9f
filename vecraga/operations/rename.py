"""`label --rename`: give a singer or a raga another name in every label."""

from dataclasses import replace
from pathlib import Path

from vecraga.errors import VecragaError
from vecraga.operations.label_changes import ChangeOptions, apply_and_report
from vecraga.operations.spelling import Speller, tidy_name
from vecraga.raga.names import OWN_PREFIX, is_name_of, name_key
from vecraga.results import LabelReport
from vecraga.state.labels import in_force


def rename(folder: Path, old: str, new: str, tradition: str | None, options: ChangeOptions) -> LabelReport:
    with options.transaction(folder, "rename") as transaction:
        state = transaction.before
        labels = [
            each
            for found in in_force(state.logged_labels(state.analysed["recording"])).values()
            for each in found
        ]
        speller, renamed = Speller(state), []
        respelt = name_key(old) == name_key(new)
        for each in labels:
            if each.kind == "singer" and name_key(old) in map(name_key, each.values):
                name = tidy_name(new) if respelt else speller.singers([new])[0]
                names = (name if name_key(value) == name_key(old) else value for value in each.values)
                renamed.append(replace(each, values=tuple(dict.fromkeys(names))))
            elif each.kind == "raga" and is_name_of(old, each.values[0]):
                was = each.values[0].partition("/")[0]
                key = speller.raga(
                    new, tradition or (state.assumed_tradition() if f"{was}/" == OWN_PREFIX else was)
                )
                key = OWN_PREFIX + tidy_name(new) if respelt and key.startswith(OWN_PREFIX) else key
                renamed.append(replace(each, values=(key,)))
        if not renamed:
            raise VecragaError(f"No label has a singer or raga called {old!r}.")
        return apply_and_report(
            transaction,
            renamed,
            f"renamed {old} to {new}",
            LabelReport(0, "", [], list(speller.notes)),
            options,
        )
