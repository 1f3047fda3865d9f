import sys
from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import can_ask, show, show_json, tell


def run(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Listen, label and search in your browser. Only this computer can reach the page."""
    import webbrowser

    from vecraga.library.api import Library
    from vecraga.web.server import PageServer

    library = Library(open_library(index).folder)
    library.contents()  # a damaged library should be reported here
    server = PageServer(library, port=port)
    if as_json:
        show_json({"url": server.url})
    else:
        show(server.url)
    sys.stdout.flush()
    tell("Open that address; it holds this run's token. Ctrl-C stops the server.")
    if browser and can_ask():
        webbrowser.open(server.url)
    server.run()
