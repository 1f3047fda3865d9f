"""Labelling a discovered group: one request for each of its items."""

import re
from dataclasses import replace
from pathlib import Path

from vecraga.errors import UsageError, VecragaError
from vecraga.library.core.contents import Contents
from vecraga.library.discovery.stored_groups import run_with
from vecraga.library.labels.label_requests import Request


def group_id(target: Path) -> int | None:
    """The N of `group:N`."""
    found = re.fullmatch(r"group:([0-9]{1,18})", str(target), re.IGNORECASE)
    return int(found[1]) if found else None


def group_requests(contents: Contents, group: int, asked: Request) -> list[Request]:
    if (asked.start_s, asked.end_s) != (None, None):
        raise UsageError("A group's items have their own spans: leave out the start and the end.")
    run = run_with(contents, group)
    kind, other = ("raga", "singer") if run.setting["of"] == "raga" else ("singer", "raga")
    if asked.singers if other == "singer" else asked.raga is not None:
        raise UsageError(
            f"The items of group:{group} share a {kind}, so it cannot be named as a {other}. "
            f"`vecraga discover --of {other}` groups by {other}."
        )
    if not run.members[group]:
        raise VecragaError(f"Every member of group:{group} has been taken out of it.")
    return [
        replace(asked, recording=id_, source="group", origin=f"group:{group}", **span._asdict())
        for id_, span in (run.places[row] for row in run.members[group])
    ]
