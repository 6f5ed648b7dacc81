"""The public surface: all that later releases keep. `python -m tools.surface` lists it.

The API reference shows the same names, and `tests/test_surface.py` pins the list.
"""

import dataclasses
import functools
import importlib
import inspect
import math
import re
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main
from spmdp_agents.catalogue import AGENTS, agent_class
from spmdp_agents.cli import app

from envs_registry import ENVS, FAMILIES

ROOT = Path(__file__).parent.parent

# The names in each one's `__all__` are public.
MODULES = ("spmdp_gym", "spmdp_gym.wrappers", "spmdp_agents", "spmdp_agents.nn", "spmdp_agents.sb3")

_SCORING = "actions scores add_features squared_norms to_csr"

# A class's public members, beside its constructor and what it has from Gymnasium or SB3.
MEMBERS = {
    "spmdp_gym.CandidateBatch": f"of offsets {_SCORING} argmax softmax sample totals regress "
    "reinforce",
    "spmdp_gym.Candidates": _SCORING,
    "spmdp_gym.Task": "initial actions apply features loss",
    "spmdp_gym.TaskEnv": "n_features n_examples examples action_masks action_name named_features "
    "oracle_costs clone_state restore_state for_split for_inputs",
    "spmdp_gym.TextTask": "prompts answer score reward metrics metric",
    "spmdp_gym.wrappers.CandidateObservation": "n_features",
    "spmdp_gym.wrappers.DenseObservation": "action_masks",
    "spmdp_gym.wrappers.MaskedObservation": "action_masks",
    "spmdp_gym.wrappers.PaddedCandidates": "action_masks sizes",
    "spmdp_agents.Agent": "learn act predict save explain name settings history train_steps "
    "train_seconds",
    "spmdp_agents.LinearAgent": "train Settings",
    "spmdp_agents.Sarsa": "n_best sample theta",
    "spmdp_agents.nn.CandidateScorer": "forward logits",
    "spmdp_agents.nn.StateValue": "forward",
    "spmdp_agents.sb3.NativeVecEnv": "action_masks",
}

# What only some agents have.
AGENT_MEMBERS = ("n_best", "sample", "theta", "covers")

# Classes that users are given but do not make. These members are public; the paths are not.
RETURNED = {
    "spmdp_gym.core.candidates.Choice": "candidates indices actions values flat",
    "spmdp_gym.core.problem.Examples": "inputs golds",
    "spmdp_gym.core.plain_tasks.check.TaskReport": "examples longest_episode most_actions",
    "spmdp_gym.core.envs.vector.StructuredVectorEnv": "n_features action_masks oracle_costs "
    "reward_scale for_split for_inputs fork",
    "spmdp_gym.core.envs.planning.PlanningEnv": "inputs step fork",
    "spmdp_gym.tasks.diagnostics.env.DiagnosticEnv": "best_return difficulty",
    "spmdp_gym.wrappers.dense_ids.DenseEnv": "for_split",
    "spmdp_gym.data.tree.Tree": "label children attributes to_xml",
    "spmdp_agents.base.explanation.Explanation": "chosen runner_up scores",
    "spmdp_agents.base.explanation.Reason": "action name score features rest",
    "spmdp_agents.base.explanation.Term": "name value weight",
    "spmdp_agents.experiments.comparison_results.Comparison": (
        "runs scores overall failures improvement profiles"
    ),
    "spmdp_agents.teaching.exercise_checks.Verdict": "passed message",
    "spmdp_agents.teaching.replay.Replay": "steps output loss html save",
    "spmdp_agents.teaching.replay.Step": "action name reward cost",
    "spmdp_agents.teaching.widget.Play": "finished rewards loss step",
    "spmdp_agents.training.run.Run": "start going finished candidates choose step last rng size "
    "n_examples per_episode progress decayed keep active index lengths fork draw",
    "spmdp_agents.training.run.Played": "examples active ended truncated",
}

# Classes that users do not call: an error, a protocol, and observations.
UNCALLED = ("Agent", "CandidateBatch", "Candidates", "InputError", "LinearSettings", "Task")


def resolve(path: str) -> Any:
    """What a dotted path names."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def exported(module: str) -> list[str]:
    """The paths of a module's public names."""
    return [f"{module}.{name}" for name in importlib.import_module(module).__all__]


def env_class(family: str) -> type:
    """The env class of a key of `FAMILIES`."""
    return resolve(f"{FAMILIES[family].package}.env.{FAMILIES[family].env}")


def keywords(env: type) -> dict[str, Any]:
    """The keywords of an env class and of its bases, with their defaults."""
    found: dict[str, Any] = {}
    for base in env.__mro__:
        if base.__module__.startswith("spmdp_gym"):
            for name, each in inspect.signature(base.__init__).parameters.items():  # type: ignore[misc]
                if each.kind is each.KEYWORD_ONLY or name == "corpus":
                    found.setdefault(name, None if each.default is each.empty else each.default)
    return found


def settings(kind: type) -> dict[str, tuple[Any, str]]:
    """Each field of an agent's `Settings`, with its default and the values that it takes."""
    hints = typing.get_type_hints(kind)
    return {
        field.name: (field.default, _values(hints[field.name]) + _bounds(field))
        for field in dataclasses.fields(kind)
    }


def agent_members(agent: str) -> list[str]:
    """Which of `AGENT_MEMBERS` an agent has."""
    return [name for name in AGENT_MEMBERS if hasattr(agent_class(agent), name)]


def commands(name: str = "spmdp", command: Any = None) -> Iterator[tuple[str, Any]]:
    """Every command and subcommand, by the words that run it."""
    command = command or typer.main.get_command(app)
    yield name, command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", below)


def usage(parameter: Any) -> str:
    """A command's argument or flag, as it is typed."""
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name.upper()).strip("[].")
        name += "..." * (parameter.nargs < 0)
        return name if parameter.required else f"[{name}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    value = (parameter.metavar or "VALUE") + "..." * parameter.multiple
    return flags if parameter.is_flag else f"{flags} {value}"


def has_default(parameter: Any) -> bool:
    """Whether a flag that is left out has a value worth showing."""
    return parameter.default is not False and parameter.default not in (None, "")


def listing() -> str:
    """The whole surface, a line for each thing."""
    sections = {
        "Python names": _python_lines(),
        "Values that are returned": _returned_lines(),
        "Environments": _env_lines(),
        "Agents and their settings": _agent_lines(),
        "Commands": _command_lines(),
        "Installation": _installation_lines(),
    }
    return "\n".join("\n".join([f"# {title}", *lines, ""]) for title, lines in sections.items())


def _python_lines() -> Iterator[str]:
    for path in (path for module in MODULES for path in exported(module)):
        value = resolve(path)
        yield path if value.__name__ in UNCALLED else path + _signature(value)
        yield from (_member(value, name) for name in MEMBERS.get(path, "").split())
    yield "spmdp_gym.__version__"


def _returned_lines() -> Iterator[str]:
    for path, names in RETURNED.items():
        yield resolve(path).__name__
        yield from (_member(resolve(path), name) for name in names.split())


def _env_lines() -> Iterator[str]:
    for family in FAMILIES:
        yield from (env_id for env_id, entry in ENVS.items() if entry.family == family)
        named = keywords(env_class(family))
        yield from (f"    {name}={named[name]!r}" for name in sorted(named))


def _agent_lines() -> Iterator[str]:
    for agent in AGENTS:
        yield " ".join([agent, *(f".{name}" for name in agent_members(agent))])
        for name, (default, values) in sorted(settings(agent_class(agent).Settings).items()):
            yield f"    {name}={default!r}  {values}"


def _command_lines() -> Iterator[str]:
    for name, command in commands():
        yield name
        for each in command.params:
            yield f"    {usage(each)}" + f"  default {each.default}" * has_default(each)


def _installation_lines() -> Iterator[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"].keys() - {"benchmarks", "dev", "docs"}
    yield from (f"extra {name}" for name in sorted(extras))
    sources = [path for name in ("spmdp_gym", "agents") for path in (ROOT / name).rglob("*.py")]
    text = "".join(path.read_text("utf-8") for path in sources)
    yield from (f"variable {name}" for name in sorted(set(re.findall(r"SPMDP_\w+", text))))


def _signature(function: Any) -> str:
    """Without annotations, which are spelled differently from one Python to the next."""
    signature = inspect.signature(function.__init__ if inspect.isclass(function) else function)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r"<class '(?:\w+\.)*(\w+)'>", r"\1", text)


def _member(owner: type, name: str) -> str:
    """A member's line. One that the class does not have is an error."""
    value = getattr(owner, name, None)
    if inspect.isroutine(value) and not isinstance(value, functools.cached_property):
        return f"    .{name}{_signature(value)}"
    ours = [base for base in owner.__mro__ if base.__module__.startswith("spmdp_")]
    declared = rf"^    {name}:|self\.{name}\b[^=\n]* = "
    if not (
        hasattr(owner, name)
        or any(re.search(declared, inspect.getsource(base), re.MULTILINE) for base in ours)
    ):
        raise AttributeError(f"{owner.__name__}.{name} is public, but it is gone.")
    return f"    .{name}"


def _values(hint: Any) -> str:
    if options := typing.get_args(hint):
        return " or ".join(map(_values, options))
    return "None" if hint is type(None) else getattr(hint, "__name__", repr(hint))


def _bounds(field: dataclasses.Field[Any]) -> str:
    if "bounds" not in field.metadata:
        return ""
    low, high, above = field.metadata["bounds"]
    return f", {'above' if above else 'from'} {low:g}" + (f" to {high:g}" * (high < math.inf))


if __name__ == "__main__":
    print(listing(), end="")
