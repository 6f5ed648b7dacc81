"""python -m tools.bundled_runs FOLDER [SUITE...]: train the bundled agents, and write their runs
into the package. FOLDER gets the reports. A stopped run resumes, so after a change to the code of
a learner or a task, delete it first."""

import sys
from pathlib import Path

from spmdp_agents import compare
from spmdp_agents.experiments.comparison_results import COLUMNS
from spmdp_agents.experiments.report import csv_file
from spmdp_agents.experiments.suites import BUNDLED, BUNDLED_FOLDER, SWEEP


def write(suite, out):
    """Only each env's own metric is kept. The sweep's report needs only the final scores."""
    path = BUNDLED_FOLDER / f"{suite}.csv"
    path.touch()
    found = compare(suite, BUNDLED[suite], seeds=5, out=out, jobs=2)
    if found.failures:
        sys.exit("\n".join(found.failures))
    metrics = {row["env"]: row["metric"] for row in found.scores}
    rows = [row for row in found.runs if row["metric"] == metrics[row["env"]]]
    if suite == SWEEP:
        rows = {(row["env"], row["agent"], row["seed"]): row for row in rows}.values()
    names = [name for name in COLUMNS if name != "seconds"]
    rounded = (row | {"value": round(row["value"], 3)} for row in rows)
    path.write_bytes(csv_file(names, (map(row.get, names) for row in rounded)))
    print(found)


if __name__ == "__main__":
    for name in sys.argv[2:] or BUNDLED:
        write(name, Path(sys.argv[1], name))
