"""The `spmdp` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import importlib.metadata
import os
import sys
from typing import Annotated

import typer

from . import data, experiments, listing, models, sampling, teaching, training
from .output import complain

app = typer.Typer(
    help="Structured prediction as reinforcement learning.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(listing.list_all)
app.command()(training.train)
app.command()(models.evaluate)
app.command()(models.predict)
app.command()(sampling.sample)
app.command()(teaching.play)
app.command()(teaching.replay)
app.command()(experiments.tune)
app.command()(experiments.reproduce)
app.add_typer(data.app, name="data")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"spmdp-gym {importlib.metadata.version('spmdp-gym')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    if not context.invoked_subcommand:
        print(context.get_help())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits with status 2 and one line."""
    atexit.register(gc.freeze)  # A last collection over PyTorch's objects would take a second.
    try:
        sys.exit(app(arguments, prog_name="spmdp", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except BrokenPipeError:  # As with `| head`. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        from spmdp_gym import InputError

        if hasattr(error, "format_message"):  # The argument parser's errors share no public class.
            complain(f"{error.format_message()} See --help.")
        elif isinstance(error, InputError):
            complain(error)
        else:
            raise
        sys.exit(2)
