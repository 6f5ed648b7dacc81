"""`reproduce`: runs the jobs behind the paper's tables and figures, and writes the report."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import spmdp_gym
from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice

from ..catalogue import make_agent
from ..custom.user_code import importable
from . import beyond_paper, paper
from .jobs import Job, pairs
from .paper_claims import claims
from .report import PAGES, csv_file, failure_section, write_report
from .runner import run_jobs
from .sections import Cell, Figure, Numbers, Section

_METHOD = """\
Ours beside the numbers of Maes, Denoyer and Gallinari, "Structured Prediction with Reinforcement \
Learning". A cell reads **ours** (the paper's, the difference). Scores are percentages on the test \
split. Settings are the presets, chosen on dev data; each CSV file lists them.

The learners depart from the paper in these ways:

- **Entropy bonus.** OLPOMDP has one, annealed to 0, and some presets subtract a reward baseline. \
Its trace ends with the episode, where the paper chains episodes.
- **Batching.** Many episodes run in lockstep, and steps are divided by the squared norm of the \
features. On trees, the agent scales rewards by the document's size.
- **Step sizes.** In labelling, SARSA has a step size for each feature, as in AdaGrad, and mostly \
leaves a value alone that lies beyond all its targets. These are the settings `adaptive` and `clip`.
- **Averaging.** The model is an average of the weights over the run. SEARN's is the average of \
its classifiers by their shares of the mixture, and each starts from the one before.
- **Passes.** Most presets have far fewer than the paper's 1,000."""

_JOB_COLUMNS = ("row", "column", "env", "keywords", "agent", "split", "metric")
_NUMBER_COLUMNS = ("mean", "spread", "seeds", "published", "difference")


def sections(own: Sequence[str] = ()) -> dict[str, Section]:
    """In the report's order. Each agent in `own` gets a column in Tables 3, 6 and 7."""
    return {
        "table1": paper.table_1(),
        "table2": paper.table_2(),
        "table3": paper.table_3(own),
        "figure4": paper.figure_4(),
        "figure5": paper.figure_5(),
        "figure6": paper.figure_6(),
        "table4": paper.table_4(),
        "table5": paper.table_5(),
        "table6": paper.table_6(own),
        "table7": paper.table_7(own),
        "pcfg": paper.same_scenes(),
        "figure9": paper.figure_9(),
        "figure10": paper.figure_10(),
        "claims": claims(),
        "lecture": beyond_paper.roll_in_by_roll_out(),
        "rich-labelling": beyond_paper.rich_labelling(),
        "other-corpora": beyond_paper.other_corpora(),
        "imitation": beyond_paper.imitation(),
        "rich-trees": beyond_paper.rich_trees(),
        "other-tasks": beyond_paper.other_tasks(),
    }


def reproduce(
    names: Sequence[str],
    out: Path,
    *,
    quick: bool = False,
    seeds: int = 1,
    seeds_for: Sequence[str] = (),
    n_jobs: int = 1,
    scheduler: str | None = None,
    own: Sequence[str] = (),
) -> list[str]:
    """Run what the named sections need (all, if none is named), and write the report.

    Gives a line for each job that failed.
    """
    known = sections([importable(agent) for agent in own])
    for name in (*names, *seeds_for):
        check_choice("table or figure", name, known)
    for agent in own:
        make_agent(agent)  # A mistake shows now, and once.
    chosen = {name: section for name, section in known.items() if name in names or not names}
    runs = seeded_jobs(known, chosen, check_count("seeds", seeds), seeds_for, quick)
    jobs = [job for each in runs.values() for job in each]
    results = run_jobs(jobs, out, n_jobs, scheduler, _file_names(chosen))
    done = results.done
    numbers = Numbers({job: [done[j] for j in each if j in done] for job, each in runs.items()})
    minutes = sum(result.cpu_seconds for result in done.values()) / 60
    preface = _preface(len(jobs), minutes, seeds, bool(seeds_for), quick)
    texts, files = render(chosen, numbers)
    write_report(out, [preface, *texts, *failure_section(results.failures)], files)
    return results.failures


def seeded_jobs(
    known: Mapping[str, Section],
    chosen: Iterable[str],
    seeds: int,
    seeds_for: Sequence[str],
    quick: bool,
) -> dict[Job, list[Job]]:
    """For the job of each cell in the `chosen` sections, what is run: a job for each seed."""

    def cells(names: Iterable[str]) -> list[Cell]:
        return [cell for name in names for _, _, cell in known[name].cells()]

    repeated = {cell.job for cell in cells(seeds_for or known) if cell.job.agent}  # Not the counts.
    # Of all sections, so that one section's run can use the results of another's.
    timed = {cell.job for cell in cells(known) if cell.metric == "predict_seconds"}
    return {
        job: [
            dataclasses.replace(job, seed=seed, quick=quick, timed=job in timed)
            for seed in range(seeds if job in repeated else 1)
        ]
        for job in (cell.job for cell in cells(chosen))
    }


def _file_names(chosen: Mapping[str, Section]) -> list[str]:
    figures = [f"figures/{name}.png" for name, each in chosen.items() if isinstance(each, Figure)]
    return [*PAGES, *(f"{name}.{suffix}" for name in chosen for suffix in ("md", "csv")), *figures]


def render(chosen: Mapping[str, Section], numbers: Numbers) -> tuple[list[str], dict[str, bytes]]:
    """Each section's Markdown, and the files of its own."""
    texts, files = [], {}
    for name, section in chosen.items():
        texts.append(f"## {section.title}\n\n{section.note}\n\n{section.markdown(name, numbers)}")
        files[f"{name}.md"] = f"{texts[-1]}\n".encode()
        rows = [_csv_row(*each, numbers) for each in section.cells()]
        files[f"{name}.csv"] = csv_file([*_JOB_COLUMNS, *_NUMBER_COLUMNS, "settings"], rows)
        if isinstance(section, Figure):
            files[f"figures/{name}.png"] = section.png(numbers)
    return texts, files


def _csv_row(row: str, column: str, cell: Cell, numbers: Numbers) -> list[object]:
    job, value, difference = cell.job, numbers.average(cell), None
    if value and cell.published is not None:
        # Both may be infinite.
        difference = 0 if value.mean == cell.published else value.mean - cell.published
    settings = value.settings if value else job.settings
    described = [job.env, " ".join(pairs(job.keywords)), job.agent, cell.split, cell.metric]
    figures = [*(value[:3] if value else (None, None, 0)), cell.published, difference]
    return [row.replace("*", ""), column, *described, *figures, " ".join(pairs(settings))]


def _preface(n_jobs: int, minutes: float, seeds: int, only_some: bool, quick: bool) -> str:
    spread = "Each figure is from one seed, so it has no spread."
    if seeds > 1:
        spread = f"A figure with ± is the mean and standard deviation of {seeds} seeds."
        spread += " The others are from one seed." * only_some
    made = (
        f"Made by `spmdp reproduce` with spmdp-gym {spmdp_gym.__version__}, from "
        f"{n_jobs} jobs that took {minutes:.0f} CPU minutes. {spread}"
    )
    if quick:
        made += (
            "\n\n**This is a quick run**, on a few examples with a tenth of the passes. It shows "
            "that everything works. Its numbers and verdicts mean nothing."
        )
    return f"# Results\n\n{made}\n\n{_METHOD}"
