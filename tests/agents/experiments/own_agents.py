"""Agents such as a user would bring, some of which misbehave."""

import os
import time
from pathlib import Path


class Constant:
    def __init__(self, action=0, log=None, fault=None):
        self.action, self.log, self.fault = action, log, fault

    def learn(self, env, seed):
        if self.log:
            with Path(self.log).open("a") as stream:
                stream.write(f"{self.action}\n")
        if self.fault == "raise":
            raise RuntimeError("<b>boom</b> | *")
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
