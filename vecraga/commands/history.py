from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import show_json, show_table


def run(index: Index = None, as_json: Json = False) -> None:
    """List the operations that changed the library."""
    from vecraga.library.core.operations import history

    entries = history(open_library(index))
    if as_json:
        for entry in entries:
            show_json(entry)
        return
    rows = [
        (
            each.operation,
            each.time[:16].replace("T", " "),
            each.command,
            "(undone) " * each.undone + each.summary,
        )
        for each in entries
    ]
    show_table(rows, header=("No.", "Time", "Command", "What"))
