from vecraga.audio.times import format_time
from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import show_json, show_table

_NAMES_SHOWN = 12


def run(index: Index = None, as_json: Json = False) -> None:
    """Show what the library holds."""
    from vecraga.library.browse.overview import info

    found = info(open_library(index))
    if as_json:
        show_json(found)
        return
    rows = [
        (
            "Recordings",
            f"{found.recordings}, with {found.items} items; {format_time(found.duration_s)} of audio",
        ),
        ("Ragas", _counts(found.ragas)),
        ("Singers", _counts(found.singers)),
        ("Self-labelled", f"{found.self_labelled} recordings"),
        ("Tradition", found.tradition or "any"),
        *(("Windows", f"{count} in {table}") for table, count in found.windows.items()),
        ("On disk", f"{found.size_bytes / 1e6:.1f} MB, format {found.format}"),
        ("Device", found.device),
        *(("Skipped", f"{each.path}: {each.message}") for each in found.skipped),
    ]
    show_table(rows)


def _counts(counts: dict[str, int]) -> str:
    shown = [f"{name} ({count})" for name, count in list(counts.items())[:_NAMES_SHOWN]]
    more = f" and {len(counts) - len(shown)} more" if len(counts) > len(shown) else ""
    return ", ".join(shown) + more or "none labelled"
