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
    from spmdp_gym.core.gym_batch import structured
    from spmdp_gym.task_files import breakdown, read_examples

    from .. import evaluation

    agent = _decoder(
        model, task, own, beam=beam, beam_norm=beam_norm, beam_temperature=beam_temperature
    )
    env_id = agent.origin.get("id")
    if test:
        problem = agent.learned_problem() if agent.needs_gold else agent.predicting_problem()
        examples = read_examples(problem, test, encoding)
    else:
        env = structured(shared.model_env(agent, model, task, "test"))
        problem, examples = evaluation.problem_for(agent, env.problem), env.examples
    report: dict[str, Any] = {"env": env_id, "agent": agent.name, "test": {}}

    def add_breakdown(outputs: Any, golds: Any) -> None:
        if found := breakdown(problem, outputs, golds):
            report["breakdown"] = found._asdict()

    examples = evaluation.first(examples, episodes)
    report["test"] = evaluation.agent_scores(agent, examples, problem, add_breakdown)
    report[evaluation.ILLEGAL] = report["test"].get(evaluation.ILLEGAL, 0.0)
    print_report(report, as_json)


def predict(
    model: shared.Model,
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file, a folder, or -.")],
    target: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--out",
            "--output",
            metavar="OUTPUT",
            help="A file or folder to write. Default: stdout.",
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


def _decoder(model: Path, task: str | None, own: str | None, **decoding: Any) -> Any:
    given = {name: value for name, value in decoding.items() if value is not None}
    return shared.load_model(model, task, own).decoding(**given)
