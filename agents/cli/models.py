"""`spmdp evaluate`, `predict` and `sample`: the commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import complain, exact_stdout, print_report

MAX_SAMPLES = 10_000

Beam = Annotated[int | None, typer.Option(metavar="K", help="Search with a beam this wide.")]
BeamNorm = Annotated[
    str | None, typer.Option(metavar="local|global", help="How the beam's scores are normalised.")
]
BeamTemperature = Annotated[
    float | None, typer.Option(metavar="T", help="A local beam divides its scores by this.")
]


def evaluate(
    model: shared.Model,
    test: shared.Test = None,
    encoding: shared.Encoding = None,
    episodes: Annotated[
        int | None, typer.Option(metavar="N", help="Score only the first N examples.")
    ] = None,
    task: shared.TaskName = None,
    own: shared.AgentClass = None,
    beam: Beam = None,
    beam_norm: BeamNorm = None,
    beam_temperature: BeamTemperature = None,
    as_json: shared.Json = False,
) -> None:
    """Score a saved model on its corpus's test split, or on your data."""
    from spmdp_gym.core.resolved import structured
    from spmdp_gym.task_files import breakdown

    from .. import evaluation

    agent = _decoder(
        model, task, own, beam=beam, beam_norm=beam_norm, beam_temperature=beam_temperature
    )
    env_id = agent.origin.get("id")
    if test:
        problem, examples = own_examples(agent, test, encoding)
    else:
        env = structured(model_env(agent, model, task, "test"))
        problem, examples = evaluation.problem_for(agent, env.problem), env.examples
    report: dict[str, Any] = {"env": env_id, "agent": agent.name, "test": {}}

    def add_breakdown(outputs: Any, golds: Any) -> None:
        if found := breakdown(problem, outputs, golds):
            report["breakdown"] = found._asdict()

    examples = evaluation.first(examples, episodes)
    report["test"] = evaluation.score(agent, examples, problem, add_breakdown)
    report[evaluation.ILLEGAL] = report["test"].get(evaluation.ILLEGAL, 0.0)
    print_report(report, as_json)


def predict(
    model: shared.Model,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file, a folder, or -.")],
    target: Annotated[
        Path | None,
        typer.Option(
            *shared.OUT, metavar="OUTPUT", help="A file or folder to write. Default: stdout."
        ),
    ] = None,
    encoding: shared.Encoding = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="INPUT's format, if in doubt: columns, conllu, jsonl, pubtator, rows, tagged, "
            "text, html or xml.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="What to write. For documents: xml, json, jsonl or csv, and by default what the "
            "targets were. For a tagger: html, for a page with the entities marked, or jsonl, and "
            "from plain text also conllu or columns.",
        ),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict",
            help="For documents: fail a file if a value is left out, or if it lacks a field that "
            "every example had.",
        ),
    ] = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            metavar="P",
            help="For documents: leave out less sure values. 0 keeps all. Default: 0.5.",
        ),
    ] = None,
    page: Annotated[
        Path | None,
        typer.Option(
            "--report", metavar="FILE.html", help="For documents: show where each value came from."
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option("--jobs", metavar="N", help="For a folder of documents: use N processes."),
    ] = None,
    task: shared.TaskName = None,
    own: shared.AgentClass = None,
    beam: Beam = None,
    beam_norm: BeamNorm = None,
    beam_temperature: BeamTemperature = None,
) -> None:
    """Write a model's predictions for INPUT, in the format that it has."""
    from spmdp_gym.data.files import STDIN
    from spmdp_gym.data.outputs import Outputs
    from spmdp_gym.task_files import Job, convert

    target, stdout = None if target == STDIN else target, exact_stdout()
    agent = _decoder(
        model, task, own, beam=beam, beam_norm=beam_norm, beam_temperature=beam_temperature
    )
    failed = []

    def report(error: Exception) -> None:
        complain(error)
        failed.append(str(error))

    job = Job(agent.predict, source, target, stdout, report, Outputs(model))
    flags: dict[str, Any] = {"to": to, "strict": strict or None, "jobs": jobs}
    flags |= {"min_confidence": min_confidence, "report": page}
    convert(agent.predicting_problem(), job, encoding=encoding, format=format, **flags)
    if failed:
        raise typer.Exit(2)


def sample(
    model: shared.Model,
    prime: Annotated[
        str, typer.Option("--prime", metavar="TEXT", help="The words to go on from.")
    ] = "",
    count: Annotated[int, typer.Option("-n", metavar="N", help="How many samples.")] = 10,
    temperature: Annotated[
        float, typer.Option(metavar="T", help="Lower is tidier and less varied.")
    ] = 1.0,
    seed: shared.Seed = 0,
    target: Annotated[
        Path | None,
        typer.Option(*shared.OUT, metavar="FILE", help="For kanji, .svg or .png. Default: stdout."),
    ] = None,
    own: shared.AgentClass = None,
) -> None:
    """Print made-up sentences, or draw a sheet of made-up kanji."""
    from spmdp_gym import InputError
    from spmdp_gym.core.settings import check_bounds
    from spmdp_gym.data.files import STDIN
    from spmdp_gym.data.outputs import Outputs
    from spmdp_gym.task_files import file_function

    check_bounds("-n", count, 1, MAX_SAMPLES)
    target = None if target == STDIN else target
    files = Outputs(model)
    files.claim(target)
    agent = load_model(model, None, own)
    problem = agent.predicting_problem()
    if not problem.generates:
        raise InputError(
            f"{model}: is a model for {problem.family}, which needs an input. Use spmdp predict."
        )
    if not hasattr(agent, "sample"):
        raise InputError(f"{model}: {agent.name} does not score its actions, so it cannot sample.")
    x = file_function(problem, "sample_input")(prime, target)
    outputs = agent.sample([x] * count, temperature=temperature, seed=seed)
    files.deliver(file_function(problem, "sheet")(x, outputs, target), target, exact_stdout())


def _decoder(model: Path, task: str | None, own: str | None, **decoding: Any) -> Any:
    given = {name: value for name, value in decoding.items() if value is not None}
    return load_model(model, task, own).decoding(**given)


def load_model(path: Path, task: str | None, agent: str | None) -> Any:
    """A model, with the user's task if `--task` names its id, its class or an instance."""
    from spmdp_gym import InputError
    from spmdp_gym.core.plain_tasks.env import registered_tasks

    from ..custom.user_code import import_module
    from ..loading import load

    if task is None:
        return load(path, agent=agent)
    module, _, name = task.rpartition(":")
    found = getattr(import_module(module), name, registered_tasks().get(name)) if module else None
    if found is None:
        known = "".join(f", such as {module}:{each}" for each in list(registered_tasks())[-1:])
        raise InputError(f"--task {task} names nothing. Give it as MODULE:ID{known}.")
    return load(path, task=found() if isinstance(found, type) else found, agent=agent)


def model_env(agent: Any, path: Path, task: str | None, split: str) -> Any:
    """A split of the data that a model from `load_model` learned on.

    The id in the file is only ever looked up among those already registered.
    """
    from envs_registry import ENVS
    from spmdp_gym import InputError
    from spmdp_gym.core.plain_tasks.env import registered_tasks

    from ..preparation import make_env

    env_id = str(agent.origin.get("id"))
    if env_id in ENVS and ENVS[env_id].corpus and not agent.origin.get("own_data"):
        return make_env(env_id, agent.origin["keywords"] | {"split": split})
    if agent.learned_problem().family == "gymnasium":
        raise InputError(f"{path}: plays a Gymnasium environment. Use it from Python, with act.")
    if agent.learned_problem().family != "task":
        raise InputError(f"{path}: was trained on your own data. Pass --test PATH.")
    if task is None:
        raise InputError(f"{path}: is a model of your own task. Pass --task MODULE:ID.")
    for name in (task.rpartition(":")[2], env_id):
        if name in registered_tasks():
            return make_env(name, {"split": split})
    raise InputError(f"--task {task} has no data. Give it an id with register_task, and name that.")


def own_examples(agent: Any, test: Path, encoding: str | None) -> tuple[Any, Any]:
    """The model's problem, and the examples of `--test` as that reads them."""
    from spmdp_gym.task_files import read_examples

    problem = agent.learned_problem() if agent.needs_gold else agent.predicting_problem()
    return problem, read_examples(problem, test, encoding)
