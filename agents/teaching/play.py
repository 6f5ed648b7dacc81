"""A person as the agent: the `Game`, and `spmdp play`, which shows it in a terminal.

`widget` shows the same game in a notebook.
"""

import contextlib
import shutil
import sys
from collections.abc import Iterable, Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from spmdp_gym.errors import printable

from ..base.explanation import compared
from .episode import TOLERANCE, Episode

LISTED = 40  # The most actions that are listed unasked.
_HINTED = 5

_ADVISERS = {
    "optimal": "The oracle",
    "approximate": "The oracle, which is not always right",
    "greedy": "There is no oracle. The best immediate reward",
}

_COMMANDS = ("all", "auto", "hint", "help", "quit", "undo", "why")
_HELP = """\
NAME or #N    play the action with that name or number
/WORDS        list the actions whose names have all those words
:all          list every action
:hint         what the oracle and the model would do
:why [NAME]   the features that set the model's choice apart from the next best, or from NAME
:auto [N]     let the model, or else the oracle, play N steps or to the end
:undo [N]     take back N steps, or one
:quit         leave, as do Ctrl-D and Ctrl-C
The start of a command is enough, as in :u and :h."""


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

    def why(self, other: int | None = None) -> str:
        """What sets a linear model's choice apart from the `other` action, or the next best."""
        episode, chosen = self.episode, self.advised()
        theta, observation = episode.theta, episode.candidates()
        assert theta is not None
        title = "compared with"
        if other in (None, chosen):
            ranked = observation.actions[np.argsort(-observation.scores(theta), kind="stable")]
            title, other = "runner-up", next((a for a in ranked.tolist() if a != chosen), None)
        actions = [chosen] if other is None else [chosen, other]
        first, *second = compared(theta, observation, episode.batch, actions, top=7)
        rival = f"{title}: {second[0]}" if second else "It is the only action."
        return f"chosen: {first}\n{rival}"

    def _legal_names(self) -> dict[int, str]:
        return {
            action: printable(self.episode.name(action)) for action in self.episode.candidates()
        }

    def _listed(self, actions: Iterable[int]) -> str:
        return ", ".join(f"#{action} {self.names[action]}" for action in actions)


def play(episode: Episode) -> None:
    """Read commands from standard input until it ends, or until the player leaves."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` editing and history.
    game = Game(episode)
    print("Type an action's name or #number. :hint, :undo and :quit also work; ? lists the rest.")
    _show(game)
    while True:
        try:
            line = input("> ")
        except EOFError:
            print()
            return
        if not sys.stdin.isatty():
            print(printable(line))
        if not _obey(game, printable(line.strip())):
            return


def _obey(game: Game, text: str) -> bool:
    """Obey one line, and say whether to go on. An action's name comes before a number, a search
    or a command without its colon."""
    episode, (word, _, rest) = game.episode, text.removeprefix(":").partition(" ")
    command, rest = "help" if text == "?" else word, rest.strip()
    started = [name for name in _COMMANDS if word and name.startswith(word.lower())]
    if text.startswith(":") and started:
        command = started[0]
    elif (action := game.named(text)) is not None:
        print(game.play(action))
        _show(game)
        return True
    match command:
        case "quit":
            return False
        case "help":
            print(_HELP)
        case "all":
            _list(game, "", len(game.names))
        case "auto":
            if count := _count(rest, sys.maxsize):
                while count and episode.running:
                    print(game.play(game.advised()))
                    count -= 1
                _show(game)
        case "undo" if not episode.played:
            print("There is nothing to undo.")
        case "undo":
            if count := _count(rest, 1):
                game.undo(count)
                _show(game)
        case _ if not episode.running:
            if not text:
                return False
            print("The episode is over. Type :undo or :quit.")
        case "hint":
            print(game.hint())
        case "why" if episode.theta is None:
            print("This needs a linear model, with a weight for each feature: --model MODEL.")
        case "why" if (action := game.named(rest)) is not None or not rest:
            print(game.why(action))
        case _:
            _list(game, rest if command == "why" else text.removeprefix("/"))
    return True


def _show(game: Game) -> None:
    """The input, the partial output, and the actions or the result."""
    print(f"\n{game.episode.show()}\n")
    if game.episode.running:
        print(f"{game.status()} Actions:")
        _list(game, "")
    else:
        print(game.status())
        print("Press Enter to leave, or :undo to go back.")


def _list(game: Game, words: str, limit: int = LISTED) -> None:
    """The first actions whose names have all the `words`."""
    actions = game.search(words)
    _print_columns([f"#{a} {game.names[a]}" for a in actions[:limit]])
    if len(actions) > limit:
        print(f"  and {len(actions) - limit:,} more. Search with /WORDS, or type :all.")
    elif words and not actions:
        print(f"No legal action matches {words}. Type :all to list them, or ? for help.")


def _count(text: str, default: int) -> int:
    """A command's N, or 0 after a complaint."""
    if not text:
        return default
    if not (text.isdecimal() and len(text) < 10 and int(text)):
        print(f"N must be a whole number of at least 1, not {text}.")
        return 0
    return int(text)


def _print_columns(cells: Sequence[str]) -> None:
    width = max(map(cell_len, cells), default=0) + 3
    across = max(1, (shutil.get_terminal_size().columns - 2) // width)
    for first in range(0, len(cells), across):
        row = (set_cell_size(cell, width) for cell in cells[first : first + across])
        print(f"  {''.join(row)}".rstrip())
