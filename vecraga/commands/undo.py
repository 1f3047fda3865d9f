from vecraga.commands.options import Index, Json, Yes, open_library
from vecraga.commands.output import show, show_json


def run(yes: Yes = False, index: Index = None, as_json: Json = False) -> None:
    """Take back the last operation. An ingest needs --yes."""
    from vecraga.library.core.operations import undo

    reverted = undo(open_library(index), yes=yes)
    if as_json:
        show_json(vars(reverted) | {"undone": True})
    else:
        show(f"Reverted operation {reverted.operation}, {reverted.command}: {reverted.summary}")
