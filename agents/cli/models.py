"""`spmdp evaluate` and `predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import arguments as shared
from .output import complain, exact_stdout, print_report

Beam = Annotated[int | None, typer.Option(metavar="K", help="Search with a beam this wide.")]
BeamNorm = Annotated[
    str | None, typer.Option(metavar="local|global", help="How the beam's scores are normalised.")
]


def evaluate(
    model: shared.Model,
    test: shared.Test = None,
    task: shared.TaskName = None,
    beam: Beam = None,
    beam_norm: BeamNorm = None,
    as_json: shared.Json = False,
) -> None:
    """Score a saved model on its corpus's test split, or on your data."""
    from .. import evaluation

    agent = _decoder(model, task, beam=beam, beam_norm=beam_norm)
    env_id = agent.origin.get("id")
    if test:
        problem = agent.learned_problem() if agent.needs_gold else agent.predicting_problem()
        scores = evaluation.score(agent, problem.read(test), problem)
    else:
        scores = evaluation.evaluate(agent, shared.model_env(agent, model, task, "test"))
    print_report({"env": env_id, "agent": agent.name, "test": scores}, as_json)


def predict(
    model: shared.Model,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file, a folder, or -.")],
    target: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="OUTPUT", help="Default: stdout.")
    ] = None,
    task: shared.TaskName = None,
    beam: Beam = None,
    beam_norm: BeamNorm = None,
) -> None:
    """Write a model's predictions for INPUT, in the format that it has."""
    from spmdp_gym.data.files import check_distinct

    check_distinct(target, source, model)
    agent = _decoder(model, task, beam=beam, beam_norm=beam_norm)
    failed = False
    for error in agent.predicting_problem().convert(agent.predict, source, target, exact_stdout()):
        complain(error)
        failed = True
    if failed:
        raise typer.Exit(2)


def _decoder(model: Path, task: str | None, **decoding: Any) -> Any:
    given = {name: value for name, value in decoding.items() if value is not None}
    return shared.load_model(model, task).decoding(**given)
