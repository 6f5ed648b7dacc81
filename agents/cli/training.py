"""`spmdp train`."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import print_report, tell


def train(
    env_id: shared.EnvId,
    name: Annotated[
        str | None,
        typer.Option(
            "--agent",
            metavar="NAME",
            help="One of ours, or MODULE:CLASS. Default: the task's best.",
        ),
    ] = None,
    passes: Annotated[
        int | None,
        typer.Option(metavar="N", help="Passes over the training data. Default: the preset's."),
    ] = None,
    seed: shared.Seed = 0,
    env_pairs: shared.EnvPairs = None,
    set_pairs: shared.SetPairs = None,
    train: shared.Train = None,
    dev: shared.Dev = None,
    test: shared.Test = None,
    encoding: shared.Encoding = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Start from these weights.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(*shared.OUT, metavar="MODEL", help="Save the model."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the stopped run that had these flags.")
    ] = False,
    as_json: shared.Json = False,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="A budget of decisions, in place of --passes.")
    ] = None,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write TensorBoard's logs here.")
    ] = None,
) -> None:
    """Train an agent, and score it on the test split."""
    from envs_registry import ENVS
    from spmdp_gym import InputError
    from spmdp_gym.core.resolved import structured

    from ..catalogue import make_agent
    from ..evaluation import evaluate
    from ..fine_tuning import in_vocabulary, successor
    from ..preparation import make_env
    from ..presets import default_agent

    settings = shared.parse_pairs(set_pairs)
    keywords = shared.env_keywords(env_pairs, train=train, dev=dev, test=test, encoding=encoding)
    if out:
        _check_out(out, [env_id, name or ""], source, *keywords.values())
    elif resume:
        raise InputError("--resume needs the --out MODEL that the stopped run had.")
    if source:
        agent: Any = successor(_saved(source, name), name, settings)
        if agent.origin["id"] == env_id:
            keywords = agent.origin["keywords"] | keywords
        entry = ENVS.get(env_id.rpartition(":")[2])
        if "train" in keywords and entry and entry.family == agent.problem.family:
            keywords |= agent.problem.reading
    else:
        agent = make_agent(name, **settings) if name else None
    if agent and out:
        agent.check_savable()
    env = make_env(env_id, keywords)
    inner = structured(env)
    agent = agent or make_agent(default_agent(inner.traits), **settings)

    @functools.cache
    def held_out(split: str) -> Any:
        """The user's files are read once if possible, since they may be large, or pipes."""
        if inner.splits and not agent.origin["wrapped"]:
            return inner.for_split(split)
        return make_env(env_id, keywords | {"split": split})

    logs_dev = tensorboard and "dev" in keywords
    _learn(
        agent,
        in_vocabulary(agent, env, keywords) if source else env,
        out,
        resume,
        passes=passes,
        seed=seed,
        steps=steps,
        tensorboard=tensorboard,
        callback=(lambda agent: evaluate(agent, held_out("dev"))) if logs_dev else None,
    )
    report: dict[str, Any] = {"env": env_id, "agent": agent.name, "test": {}}
    try:
        if "train" in keywords:
            _tell_shortfall(agent, inner)
        for split in ("dev", "test"):
            if split in keywords or (split == "test" and inner.corpus):
                report[split] = evaluate(agent, held_out(split))
    except KeyboardInterrupt:
        tell("Stopped while scoring." + (f" The finished model is in {out}." if out else ""))
        raise
    report |= {"train_steps": agent.train_steps, "train_seconds": agent.train_seconds}
    print_report(report, as_json)
    if not (out or report["test"] or "dev" in report):
        tell("Pass --test PATH to score the model, or --out MODEL to keep it.")


def _tell_shortfall(agent: Any, env: Any) -> None:
    """Try the model on its first examples, if the family expects it to get those right."""
    from spmdp_gym.task_files import file_function

    from .. import evaluation

    if shortfall := file_function(env.problem, "shortfall"):
        problem = evaluation.problem_for(agent, env.problem)

        def inspect(outputs: Any, golds: Any) -> None:
            if message := shortfall(problem, outputs, golds):
                tell(message)

        evaluation.score(agent, evaluation.first(env.examples, 50), problem, inspect)


def _saved(path: Path, name: str | None) -> Any:
    """A model file's agent. `name` is the user's class, or the learner that will go on from it."""
    from ..loading import load
    from ..storage import model_file

    is_users = name and ":" in name and model_file.read(path).get("class")
    return load(path, agent=name if is_users else None)


def _check_out(out: Path, names: list[str], *inputs: Any) -> None:
    """Any of the env's keywords may name a file, and so may `names`, the env's and the agent's."""
    from spmdp_gym import InputError
    from spmdp_gym.data.outputs import Outputs

    if str(out) == "-":
        raise InputError("--out needs a file, since standard output has the scores.")
    modules = [name.rpartition(":")[0] + suffix for name in names for suffix in ("", ".py")]
    named = [each for each in (*inputs, *modules) if isinstance(each, str | Path)]
    # Unlike Path's method, this takes any text, such as a setting that is too long for a name.
    files = list(map(Path, filter(os.path.exists, filter(None, named))))
    Outputs(*files).claim(out, _checkpoint_of(out))


def _checkpoint_of(out: Path | None) -> Path | None:
    """A pipe or a device has none."""
    if out is None or (out.exists() and not out.is_file()):
        return None
    return Path(f"{out}.checkpoint")


def _learn(agent: Any, env: Any, out: Path | None, resume: bool, **plan: Any) -> None:
    """Learn and save. Ctrl-C saves too, and leaves the checkpoint.

    Once learning has finished there is nothing left to stop, so the last save ignores Ctrl-C.
    """
    from spmdp_gym.core.resolved import is_native

    from ..training.stopping import exiting_at_once, ignoring_signals, sigterm_as_ctrl_c

    checkpoint = _checkpoint_of(out) if resume or (agent.resumable and is_native(env)) else None
    steps_before = agent.train_steps
    with sigterm_as_ctrl_c():
        try:
            with exiting_at_once() if agent.all_or_nothing else contextlib.nullcontext():
                agent.learn(env, **plan, progress=True, checkpoint=checkpoint, resume=resume)
        except KeyboardInterrupt:
            with ignoring_signals():
                message = "Stopped. Nothing was saved."
                if out and checkpoint and resume and _steps_in(out) > agent.train_steps:
                    message = f"Stopped. {out} has a model that learned for longer, and is kept."
                elif out and agent.train_steps > steps_before:
                    agent.save(out)
                    message = f"Stopped. What was learned so far is in {out}."
                if checkpoint and checkpoint.exists():
                    message += " To go on, add --resume to this command."
                tell(message)
            raise typer.Exit(130) from None
        with ignoring_signals():
            if out:
                agent.save(out)
            if checkpoint:
                checkpoint.unlink(missing_ok=True)


def _steps_in(model: Path) -> int:
    """How many steps the model in this file learned from, or 0 if there is none."""
    from spmdp_gym import InputError

    from ..storage import model_file

    try:
        steps = model_file.read(model).get("train_steps")
    except InputError:
        return 0
    return steps if isinstance(steps, int) else 0
