"""`spmdp play` and `replay`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .models import load_model, model_env, own_examples
from .output import escaped, tell

Index = Annotated[int, typer.Option("--index", metavar="I", help="Which example, from 0.")]


def play(
    env_id: shared.EnvId,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="A model to give hints.")
    ] = None,
    index: Annotated[
        int | None,
        typer.Option("--index", metavar="I", help="Which example, from 0. Default: a random one."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option("--seed", metavar="N", help="Seeds the choice of example.")
    ] = None,
    env_pairs: shared.EnvPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    encoding: shared.Encoding = None,
    own: shared.AgentClass = None,
) -> None:
    """Be the agent for one episode, with undo and hints."""
    import random

    from spmdp_gym import InputError
    from spmdp_gym.core.resolved import structured

    from ..preparation import make_env
    from ..teaching.episode import Episode
    from ..teaching.play import play

    if own and not model:
        raise InputError("--agent needs the --model MODEL that your class saved.")
    keywords = shared.env_keywords(env_pairs, train=train, dev=dev, test=test, encoding=encoding)
    agent = load_model(model, None, own) if model else None
    if agent:
        keywords = _agreeing(agent, env_id, keywords)
    env = make_env(env_id, keywords)
    inner = structured(env)
    if model and agent and inner.problem.family == agent.problem.family == "task":
        from ..loading import load

        agent = load(model, task=inner.problem.task, agent=own)  # type: ignore[attr-defined]
    index = random.Random(seed).randrange(inner.n_examples) if index is None else index
    episode = Episode.of(env, index, agent)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="backslashreplace")
    print(f"{escaped(env_id)}, example {index} of 0..{inner.n_examples - 1}.")
    try:
        play(episode)
    except KeyboardInterrupt:
        print()
        raise typer.Exit(130) from None


def _agreeing(agent: Any, env_id: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """The episode follows the model's own settings, so the flags must not ask for others."""
    from spmdp_gym import InputError

    learned = agent.origin["keywords"] if agent.origin.get("id") == env_id else {}
    for name, value in agent.problem.traits.items():
        asked = keywords.get(name, value)
        if (bool(asked) if isinstance(value, bool) else asked) != value:
            raise InputError(f"The model learned with {name}={value}, not {asked}.")
    return learned | keywords


def replay(
    model: shared.Model,
    target: Annotated[
        Path,
        typer.Option(*shared.OUT, metavar="PAGE", help="The HTML file to write."),
    ],
    index: Index = 0,
    split: Annotated[
        str | None,
        typer.Option("--split", metavar="NAME", help="The split to take it from. Default: test."),
    ] = None,
    test: shared.Test = None,
    encoding: shared.Encoding = None,
    task: shared.TaskName = None,
    max_detailed: Annotated[
        int, typer.Option(metavar="N", help="How many steps keep their view and scores.")
    ] = 200,
    autoplay: Annotated[
        bool, typer.Option("--autoplay", help="The page starts playing when it opens.")
    ] = False,
    own: shared.AgentClass = None,
) -> None:
    """Write a page that steps through a model's episode and shows why it chose."""
    from spmdp_gym import InputError
    from spmdp_gym.data.outputs import Outputs

    from ..teaching.episode import Episode
    from ..teaching.replay import record

    if test and split:
        raise InputError("Give --split or --test, not both.")
    outputs = Outputs(model, test)
    outputs.claim(target)
    agent = load_model(model, task, own)
    if test:
        problem, examples = own_examples(agent, test, encoding)
        if not 0 <= index < len(examples):
            raise InputError(f"{test}: index {index} is outside 0..{len(examples) - 1}.")
        episode, source = Episode(problem, examples.take([index]), agent), test.name
    else:
        env = model_env(agent, model, task, split or "test")
        episode, source = Episode.of(env, index, agent), f"{env.spec.id} ({split or 'test'})"
    recorded = record(episode, f"{source}, example {index}", max_detailed, autoplay)
    outputs.write(target, recorded.html)
    tell(f"Wrote {target}: {len(recorded.steps)} steps, loss {recorded.loss:.4g}.")
