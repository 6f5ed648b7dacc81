"""`spmdp list` and `data`: which environments, agents and corpora there are."""

from typing import Annotated

import typer

from envs_registry import ENVS

from ..catalogue import AGENTS
from .output import escaped, print_table

data = typer.Typer(rich_markup_mode=None)

Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="Corpora or environment ids.")]


def list_all() -> None:
    """List the environments and the agents."""
    print_table(("ENVIRONMENT", "DATA"), [(name, each.summary) for name, each in ENVS.items()])
    print()
    print_table(("AGENT", "METHOD"), [(name, each.summary) for name, each in AGENTS.items()])


@data.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show the corpora with their credits and terms, or download them."""
    if context.invoked_subcommand:
        return
    from spmdp_gym.data.corpora import catalogue

    for name, corpus in catalogue.CORPORA.items():
        size = sum(file.size for file in catalogue.files_of(name))
        state = "present" if catalogue.is_present(name) else "not downloaded"
        state = "bundled" if name == catalogue.BUNDLED else f"{size / 1e6:.1f} MB, {state}"
        print(f"{name} ({state})")
        print(f"  Used by: {', '.join(corpus.envs)}")
        print(f"  Credit:  {corpus.credit}\n  Terms:   {corpus.terms}\n")
    print(f"Corpora are kept in {escaped(catalogue.data_root())}")


@data.command()
def download(names: Names) -> None:
    """Download corpora now, and check them. `all` names every one."""
    from spmdp_gym.data.corpora import catalogue

    for corpus in _corpora(names):
        place = "bundled" if corpus == catalogue.BUNDLED else catalogue.fetch(corpus)
        print(f"{corpus}: {escaped(place)}")


@data.command()
def prepare(env_id: Annotated[str, typer.Argument(metavar="ENV")]) -> None:
    """Compute and keep what an environment needs beyond its corpus, such as predicted parses."""
    from ..preparation import make_env

    make_env(env_id, {})
    print(f"{escaped(env_id)} is ready.")


@data.command()
def files(names: Names) -> None:
    """Print where each file of a corpus goes, and its URL, to fetch them on another machine."""
    from spmdp_gym.data.corpora import catalogue

    root = catalogue.data_root()
    for corpus in _corpora(names):
        for file in catalogue.files_of(corpus):
            print(f"{escaped(root / file.path)}\t{file.url}")


def _corpora(names: list[str]) -> list[str]:
    from spmdp_gym.data.corpora.catalogue import CORPORA
    from spmdp_gym.errors import check_choice

    by_env = {env: name for name, corpus in CORPORA.items() for env in corpus.envs}
    chosen = [by_env.get(name, name) for name in names]
    for name in chosen:
        check_choice("corpus", name, [*CORPORA, "all"])
    return list(CORPORA if "all" in chosen else dict.fromkeys(chosen))
