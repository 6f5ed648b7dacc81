"""A person as the agent. The terminal and the notebook's widget both show this game."""

from collections.abc import Iterable

import numpy as np

from spmdp_gym.errors import printable

from ..base.explanation import reason
from .episode import TOLERANCE, Episode

LISTED = 40  # The most actions that are listed unasked.
_HINTED = 5

_ADVISERS = {
    "optimal": "The oracle",
    "approximate": "The oracle, which is not always right",
    "greedy": "There is no oracle. The best immediate reward",
}


class Game:
    """What a player can do or ask. Each answer is plain text without control characters."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.names = self._legal_names()

    def status(self) -> str:
        """How far the episode has come, or its result."""
        episode, earned = self.episode, sum(self.episode.rewards)
        if episode.running:
            return f"Step {len(episode.played) + 1}. Reward so far: {earned:.4g}."
        scores = ", ".join(f"{printable(k)} {v:.1f}" for k, v in episode.metrics().items())
        return f"Finished. Total reward {earned:.4g}, loss {episode.loss:.4g}, {scores}."

    def named(self, text: str) -> int | None:
        """The one legal action that has this name or number."""
        by_number = [a for a in self.names if f"#{a}" == text]
        by_name = [a for a, name in self.names.items() if name.strip() == text]
        found = by_number or by_name or [a for a in self.names if str(a) == text]
        return found[0] if text and len(found) == 1 else None

    def search(self, text: str) -> list[int]:
        """The legal actions whose names have all the words of `text`."""
        words = text.casefold().split()
        return [a for a, name in self.names.items() if all(w in name.casefold() for w in words)]

    def play(self, action: int) -> str:
        """Take a legal action, and say what it earned."""
        said = f"Played {self.names[action]}. Reward: {self.episode.step(action):+.4g}"
        self.names = self._legal_names()
        return said

    def advised(self) -> int:
        """The model's action, or the oracle's if there is no model."""
        return self.episode.agent_action() if self.episode.agent else self.episode.best_action()

    def undo(self, count: int) -> None:
        """Take back up to `count` steps."""
        self.episode.rewind(max(0, len(self.episode.played) - count))
        self.names = self._legal_names()

    def hint(self) -> str:
        """What the oracle and the model would do."""
        episode, observation = self.episode, self.episode.candidates()
        best = observation.actions[episode.costs() < TOLERANCE].tolist()
        more = f", and {len(best) - _HINTED} more" if len(best) > _HINTED else ""
        lines = [f"{_ADVISERS[episode.reference]}: {self._listed(best[:_HINTED])}{more}"]
        if (scores := episode.scores()) is not None:
            lines.append("The model's scores:")
            for k in np.argsort(-scores, kind="stable")[:_HINTED]:
                lines.append(f"  {scores[k]:+8.3f}  {self._listed([observation.actions[k]])}")
        elif episode.agent is not None:
            lines.append(f"The model: {self._listed([episode.agent_action()])}")
        return "\n".join(lines)

    def why(self, action: int) -> str:
        """The features behind a linear model's score for an action."""
        episode = self.episode
        assert episode.theta is not None
        return str(reason(episode.theta, episode.candidates(), episode.batch, action, top=10))

    def _legal_names(self) -> dict[int, str]:
        return {
            action: printable(self.episode.name(action)) for action in self.episode.candidates()
        }

    def _listed(self, actions: Iterable[int]) -> str:
        return ", ".join(f"#{action} {self.names[action]}" for action in actions)
