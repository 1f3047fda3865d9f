import shlex
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from vecraga.commands.output import show

_STEPS = (
    ["ingest", "music", "--pattern", "{singer}/*", "--tradition", "carnatic"],
    ["query", "song.wav", "--top", "3"],
    ["discover", "--k", "3"],
)


def run(context: typer.Context) -> None:
    """Run ingest, query and discover on synthetic performances, in a temporary library."""
    from vecraga.library.demo_music import RAGAS, VOICES, write_music, write_performance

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
