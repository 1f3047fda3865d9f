"""`discover`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vecraga.commands.options import AssumedTradition, Index, Json, Method, Space, open_library
from vecraga.commands.output import show, show_json, show_table, tell
from vecraga.notation import describe_left_out, format_time, percent, span_text

if TYPE_CHECKING:
    from vecraga.results import Group, Member

_LISTED_MEMBERS = 8


def discover(
    k: Annotated[
        int | None, typer.Option("--k", "-k", metavar="N", help="How many groups. Default: an estimate.")
    ] = None,
    of: Annotated[str, typer.Option(metavar="KIND", help="raga, singer or composition.")] = "raga",
    method: Method = "kmeans",
    space: Space = "neighbours",
    threshold: Annotated[
        float | None, typer.Option(metavar="COSINE", help="For --method threshold, in place of --k.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the map, as PNG, SVG or PDF.")
    ] = None,
    only_new: Annotated[bool, typer.Option("--only-new", help="Leave out what is recognised.")] = False,
    tradition: AssumedTradition = None,
    vectors: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Group another model's vectors. Needs --k.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same groups.")] = 0,
    every: Annotated[bool, typer.Option("--all", help="List every member of each group.")] = False,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Group the items that nobody has named by raga or by singer, or all items by composition."""

    found = open_library(index).discover(
        k=k,
        of=of,
        method=method,
        space=space,
        threshold=threshold,
        only_new=only_new,
        tradition=tradition,
        vectors=vectors,
        seed=seed,
        plot=plot,
    )
    if as_json:
        show_json(found)
    else:
        most = None if every else _LISTED_MEMBERS
        for group in found.clusters:
            _show_group(group, most, of)
        if found.ungrouped:
            show("In no group", bold=True)
            show_table(_member_rows("Items", found.ungrouped, most), indent="  ")

    items = sum(group.size for group in found.clusters) + len(found.ungrouped)
    counted = f"{len(found.clusters)} group(s) among {items} item(s)" if items else "Nothing to group"
    tell(f"{counted}{describe_left_out(found.left_out)}.")
    if found.clusters:
        option = "--set title=TITLE" if of == "composition" else f"--{of} NAME"
        tell(f"To name one: vecraga label group:{found.clusters[0].id} {option}")
    if plot and items:
        tell(f"Map: {plot.expanduser().resolve()}")


def _show_group(group: Group, most: int | None, of: str) -> None:

    nearest = f"{group.nearest} ({percent(group.probability or 0)})"
    if of == "composition":
        verdict = group.nearest or "no title"
    elif group.new:
        verdict = f"looks new; nearest is {nearest}" if group.nearest else "looks new"
    else:
        verdict = f"sounds like {nearest}"
    show(f"group:{group.id}  {group.size} item(s), {format_time(group.duration_s)}  {verdict}", bold=True)
    if group.svaras:
        show("  Svaras   " + "  ".join(f"{svara.name} {percent(svara.share)}" for svara in group.svaras))
    typical, items = (
        _member_rows("Typical", group.typical, None),
        _member_rows("Items", group.recordings, most),
    )
    says_more = [row[1:] for row in typical] != [row[1:] for row in items]
    show_table(typical + items if says_more else items, indent="  ")
    show()


def _member_rows(title: str, members: list[Member], most: int | None) -> list[tuple[str, str, str]]:

    rows = [(span_text(each.start_s, each.end_s), each.path) for each in members[:most]]
    if len(rows) < len(members):
        rows.append(("", f"and {len(members) - len(rows)} more: --all lists them"))
    return [("" if position else title, *row) for position, row in enumerate(rows)]
