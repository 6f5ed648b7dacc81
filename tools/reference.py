"""The site's reference pages, as Markdown made from the registry, the catalogue and docstrings."""

import importlib
import inspect
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spmdp_agents import LinearSettings
from spmdp_agents.catalogue import AGENTS, agent_class
from spmdp_agents.storage import model_file

from envs_registry import ENVS, FAMILIES
from spmdp_gym.data.corpora import catalogue

from . import gallery, surface

_NOTES = {
    "spmdp_gym": "Every environment has the members of `TaskEnv`, on `env.unwrapped`.",
    "spmdp_agents": "Every agent has the members of `Agent`. [Agents' settings](settings.md) lists "
    "the keywords of each, and says which have the members that are shown under `Sarsa`.",
}


class Page(NamedTuple):
    """`path` is below `docs/`, where no such file exists.

    `source` is the file of the checkout that has the page's text. The manual links to that file,
    and on the site such a link leads to the page.
    """

    path: str
    title: str
    body: str
    source: str = ""


def environment_pages() -> list[Page]:
    """A list of all ids, a page for each family, and the corpora."""
    pages = [_family_page(family) for family in FAMILIES]
    rows = [(f"[`{name}`]({entry.family}.md)", entry.summary) for name, entry in ENVS.items()]
    body = f"`import spmdp_gym` registers these ids.\n\n{_table(('Id', 'Data'), rows)}"
    return [Page("envs/index.md", "All ids", body, "envs_registry.py"), *pages, _corpora_page()]


def api_pages() -> list[Page]:
    """A page for each public module, and for the other parts of the surface."""
    returned = [_entry(path, names) for path, names in surface.RETURNED.items()]
    warning = "You are given these, and do not import them: their modules are not public."
    return [
        *map(_module_page, surface.MODULES),
        Page("api/returned.md", "Returned values", "\n".join([warning, "", *returned])),
        _settings_page(),
        _commands_page(),
        Page("api/model-file.md", "Model files", model_file.__doc__ or "", _source(model_file)),
    ]


def _source(thing: Any) -> str:
    """The file that defines a class or a module, from the top of the checkout."""
    return Path(inspect.getfile(thing)).resolve().relative_to(surface.ROOT.resolve()).as_posix()


def _family_page(family: str) -> Page:
    env = surface.env_class(family)
    ids = {name: entry.summary for name, entry in ENVS.items() if entry.family == family}
    keywords = (
        f"`{name}`" if value is None else f"`{name}={value!r}`"
        for name, value in surface.keywords(env).items()
    )
    opening, *others = (
        f"![{each.title}](../{each.file})\n\n{each.caption}" for each in gallery.ANIMATIONS[family]
    )
    parts = [
        opening,
        _table(("Id", "Data"), [(f"`{name}`", summary) for name, summary in ids.items()]),
        inspect.getdoc(env) or "",
        "## Keywords",
        ", ".join(keywords) + ".",
        "[Environments](../environments.md#keywords) explains those that all families share.",
        *(["## The other ids in play", *others] if others else []),
    ]
    first = next(iter(ids)).removesuffix("-v0")
    title = first if len(ids) == 1 else first.partition("-")[0]
    return Page(f"envs/{family}.md", title, "\n\n".join(parts), _source(env))


def _corpora_page() -> Page:
    rows = [
        (f"`{name}`", ", ".join(f"`{each}`" for each in corpus.envs), corpus.credit, corpus.terms)
        for name, corpus in catalogue.CORPORA.items()
    ]
    parts = [
        "Each corpus has its own terms of use. `spmdp data files NAME` prints the URLs of its "
        "files, which are pinned to commits or versions. The kanji file holds pickles, so it is "
        "opened only if its checksum matches.",
        _table(("Corpus", "Ids", "Credit", "Terms"), rows),
    ]
    return Page("envs/corpora.md", "Corpora", "\n\n".join(parts), _source(catalogue))


def _module_page(module: str) -> Page:
    summary = inspect.getdoc(importlib.import_module(module)) or ""
    entries = [_entry(path, surface.MEMBERS.get(path, "")) for path in surface.exported(module)]
    return Page(
        f"api/{module}.md", module, "\n".join([summary, _NOTES.get(module, ""), "", *entries])
    )


def _entry(path: str, members: str) -> str:
    """What tells mkdocstrings to show one name, with these members alone."""
    is_called = path not in surface.RETURNED and path.rpartition(".")[2] not in surface.UNCALLED
    names = f"[{', '.join(members.split())}]" if members else "false"
    return (
        f"::: {path}\n"
        "    options:\n"
        f"      members: {names}\n"
        f"      inherited_members: {names}\n"
        f"      merge_init_into_class: {str(is_called).lower()}\n"
    )


def _settings_page() -> Page:
    header, shared = ("Setting and default", "Meaning"), _setting_rows(LinearSettings)
    parts = [
        "Settings are keywords of an agent's class or of `make_agent`, or `--set KEY=VALUE`. A "
        "default applies where [the preset](../agents.md#learning) has no value.",
        "## Every linear learner",
        "A learner's own table repeats one of these only if it differs there.",
        _table(header, shared),
    ]
    for agent in AGENTS:
        kind = agent_class(agent)
        rows = _setting_rows(kind.Settings)
        if issubclass(kind.Settings, LinearSettings):
            rows = [row for row in rows if row not in shared]
        extras = ", ".join(f"`{name}`" for name in surface.agent_members(agent))
        parts += [f"## {agent}", inspect.getdoc(kind) or ""]
        parts += [f"It has {extras}."] if extras else []
        parts += [_table(header, rows)] if rows else []
    return Page("api/settings.md", "Agents' settings", "\n\n".join(parts))


def _setting_rows(settings: type) -> list[tuple[str, ...]]:
    meanings = _comments(settings)
    return [
        (f"`{name}` = `{default!r}`", f"{meanings.get(name, '')} *({values})*")
        for name, (default, values) in surface.settings(settings).items()
    ]


def _comments(settings: type) -> dict[str, str]:
    """The comment above or beside each field of a dataclass."""
    found = {}
    for base in reversed(settings.__mro__[:-1]):
        field = r"((?:^    # .*\n)*)^    (\w+): [^#\n]*(?:# (.*))?"
        for above, name, beside in re.findall(field, inspect.getsource(base), re.MULTILINE):
            if comment := " ".join(f"{above.replace('# ', '')} {beside}".split()):
                found[name] = comment
    return found


def _commands_page() -> Page:
    parts = ["[Commands and models](../commands.md) has examples."]
    for name, command in surface.commands():
        rows = [(f"`{surface.usage(each)}`", _help(each)) for each in command.params]
        parts += [f"## {name}", inspect.cleandoc(command.help or "")]
        parts += [_table(("Argument", "Meaning"), rows)] if rows else []
    return Page("api/commands.md", "Commands", "\n\n".join(parts))


def _help(parameter: Any) -> str:
    shown = f" Default: `{parameter.default}`." * surface.has_default(parameter)
    return (getattr(parameter, "help", None) or "") + shown


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        escaped = (re.sub(r"(`[^`]*`)|\|", lambda found: found[1] or r"\|", cell) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])
