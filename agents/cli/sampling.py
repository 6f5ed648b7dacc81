"""`spmdp sample`."""

from pathlib import Path
from typing import Annotated

import typer

from . import arguments as shared
from .output import exact_stdout

MAX_SAMPLES = 10_000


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
        typer.Option(
            "-o",
            "--out",
            "--output",
            metavar="FILE",
            help="For kanji, .svg or .png. Default: stdout.",
        ),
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
    agent = shared.load_model(model, None, own)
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
