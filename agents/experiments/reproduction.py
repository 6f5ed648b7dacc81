"""Every exhibit by name, and the run that makes them."""

from collections.abc import Sequence
from pathlib import Path

from spmdp_gym.core.settings import check_count
from spmdp_gym.errors import check_choice

from ..catalogue import make_agent
from . import beyond, documents, sequences
from .claims import claims
from .exhibit import Exhibit, Outcomes
from .report import report_files, report_names
from .runner import outputs_of, run_jobs


def exhibits(own: Sequence[str] = ()) -> dict[str, Exhibit]:
    """In the report's order. Each agent in `own` gets a column in Tables 3, 6 and 7."""
    return {
        "table1": sequences.table_1(),
        "table2": sequences.table_2(),
        "table3": sequences.table_3(own),
        "figure4": sequences.figure_4(),
        "figure5": sequences.figure_5(),
        "figure6": sequences.figure_6(),
        "table4": documents.table_4(),
        "table5": documents.table_5(),
        "table6": documents.table_6(own),
        "table7": documents.table_7(own),
        "pcfg": documents.same_scenes(),
        "figure9": documents.figure_9(),
        "figure10": documents.figure_10(),
        "claims": claims(),
        "lecture": beyond.roll_in_by_roll_out(),
        "rich-labelling": beyond.rich_labelling(),
        "other-corpora": beyond.other_corpora(),
        "imitation": beyond.imitation(),
        "rich-trees": beyond.rich_trees(),
        "other-tasks": beyond.other_tasks(),
    }


def reproduce(
    names: Sequence[str],
    folder: Path,
    *,
    quick: bool = False,
    seeds: int = 1,
    seeds_for: Sequence[str] = (),
    n_jobs: int = 1,
    scheduler: str | None = None,
    own: Sequence[str] = (),
) -> list[str]:
    """Run what the named exhibits need (all, if none is named), and write the report.

    Gives a line for each job that failed.
    """
    known = exhibits(own)
    for name in (*names, *seeds_for):
        check_choice("table or figure", name, known)
    for agent in own:
        make_agent(agent)
    chosen = {name: exhibit for name, exhibit in known.items() if name in names or not names}
    outcomes = Outcomes(check_count("seeds", seeds), quick, [known[name] for name in seeds_for])
    cells = [cell for exhibit in chosen.values() for _, _, cell in exhibit.cells()]
    jobs = {job.key: job for cell in cells for job in outcomes.jobs(cell.job)}
    outputs = outputs_of(jobs.values())
    outputs.claim(*(folder / name for name in report_names(chosen)), in_folder=True, fixed=True)
    outcomes.results = results = run_jobs(jobs.values(), folder / "jobs", n_jobs, scheduler)
    failures = [f"{job}: {results[k]['error']}" for k, job in jobs.items() if "error" in results[k]]
    outputs.write_folder(folder, report_files(chosen, outcomes, failures))
    return failures
