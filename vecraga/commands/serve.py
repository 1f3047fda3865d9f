"""`serve` and `demo`."""

import shlex
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from vecraga.commands.options import Index, Json, open_library
from vecraga.commands.output import can_ask, show, show_json, tell

_STEPS = (
    ["ingest", "music", "--pattern", "{singer}/*", "--tradition", "carnatic"],
    ["query", "song.wav", "--top", "3"],
    ["discover", "--k", "3"],
)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Default: any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal.")] = True,
    index: Index = None,
    as_json: Json = False,
) -> None:
    """Listen, label and search in your browser. Only this computer can reach the page."""
    import webbrowser

    from vecraga.web.server import PageServer

    library = open_library(index)
    library.history()  # a damaged library should be reported here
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


def demo(context: typer.Context) -> None:
    """Run ingest, query and discover on synthetic performances, in a temporary library."""

    from vecraga.demo import RAGAS, VOICES, write_music, write_performance

    singer = next(iter(VOICES))
    show(f"These performances are synthetic: {len(VOICES)} computed voices, each in {', '.join(RAGAS)}.")
    show(f"Only the voices are labelled. song.wav is one more: {singer} in {RAGAS[0]}.")
    with TemporaryDirectory(prefix="vecraga-demo-", ignore_cleanup_errors=True) as folder, chdir(folder):
        write_music(Path("music"))
        write_performance(Path("song.wav"), RAGAS[0], singer, seed=100)
        for arguments in _STEPS:
            show()
            show(f"$ vecraga {shlex.join(arguments)}", bold=True)
            command = context.find_root().command
            if exit_code := command.main([*arguments, "--index", "library"], standalone_mode=False):
                raise typer.Exit(exit_code)
    show()
    show("Now with your own music: vecraga ingest FOLDER")
