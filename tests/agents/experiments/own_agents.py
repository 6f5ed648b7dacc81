"""Agents such as a user would bring, some of which misbehave."""

import os
import sys
import time
from pathlib import Path

from spmdp_agents import make_agent


class Constant:
    def __init__(self, action=0, log=None, fault=None):
        self.action, self.log, self.fault = action, log, fault
        if fault == "quit at once":
            sys.exit()

    def learn(self, env, seed):
        if self.log:
            with Path(self.log).open("a") as stream:
                stream.write(f"{self.action}\n")
        if self.fault == "raise":
            raise RuntimeError("<b>boom</b> | *")
        if self.fault == "quit":
            sys.exit(0)
        if self.fault == "exit":
            os._exit(1)
        if self.fault == "hang once" and Path(self.log).read_text().count("\n") == 1:
            Path(self.log).with_suffix(".pid").write_text(str(os.getpid()))
            time.sleep(120)

    def act(self, observation):
        return self.action


class Broken(Constant):
    def __init__(self):
        super().__init__(fault="raise")


class Copier:
    """For the task Copy: always right with a sign of 1, and always wrong with -1."""

    def __init__(self, sign=1):
        self.sign = sign

    def learn(self, env, seed):
        self.agent = make_agent("dagger").learn(env)

    def scores(self, candidates):
        return self.sign * candidates.scores(self.agent.theta)
