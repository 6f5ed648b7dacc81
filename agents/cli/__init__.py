"""The `spmdp` command. Each subcommand imports what it needs when it runs."""

import importlib.metadata
import importlib.util
import os
import sys
from typing import Annotated

import typer

from . import data, listing, models

app = typer.Typer(
    help="Structured prediction as reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(listing.list_all)
app.command()(models.train)
app.command()(models.evaluate)
app.command()(models.predict)
if importlib.util.find_spec(f"{__name__}.teaching"):
    teaching = importlib.import_module(f"{__name__}.teaching")
    app.command()(teaching.play)
    app.command()(teaching.replay)
app.add_typer(data.app, name="data")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"spmdp-gym {importlib.metadata.version('spmdp-gym')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits with status 2 and one line."""
    try:
        app(arguments, prog_name="spmdp")
    except ValueError as error:
        from spmdp_gym import InputError

        from .output import complain

        if not isinstance(error, InputError):
            raise
        complain(error)
        sys.exit(2)
    except BrokenPipeError:  # As with `| head`. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
