"""The learners from rewards use nothing that a user's own learner cannot."""

import ast
import importlib
import inspect

import pytest

from spmdp_gym import CandidateBatch
from tools import surface

FILES = (
    "learners.sarsa",
    "learners.olpomdp",
    "learners.rloo",
    "learners.vine",
    "learners.targets",
)
OWN = {f"spmdp_agents.{name}" for name in FILES}


@pytest.mark.parametrize("name", sorted(OWN))
def test_a_file_imports_and_calls_only_public_names(name):
    module = importlib.import_module(name)
    public = [surface.resolve(path) for each in surface.MODULES for path in surface.exported(each)]
    for value in vars(module).values():
        home = getattr(value, "__module__", None) or getattr(value, "__name__", "")
        assert not home.startswith("spmdp_") or home in OWN or value in public
    nodes = [n for n in ast.walk(ast.parse(inspect.getsource(module))) if type(n) is ast.Attribute]
    of_run = {
        node.attr for node in nodes if ast.unparse(node.value) in ("run", "self._run", "self.run")
    }
    assert of_run and of_run <= {*surface.RETURNED["spmdp_agents.training.run.Run"].split()}
    of_states = {node.attr for node in nodes} & {*dir(CandidateBatch)} - {*dir(list)}
    assert of_states <= {*surface.MEMBERS["spmdp_gym.CandidateBatch"].split()}
