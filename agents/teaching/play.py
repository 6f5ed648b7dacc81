"""`spmdp play`: a person is the agent, in a terminal."""

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from rich.cells import cell_len, set_cell_size

from spmdp_gym.render.terminal import printable

from ..base.explanation import reason
from .episode import TOLERANCE, Episode

_LISTED = 40  # The most actions that are listed unasked.
_HINTED = 5

_HELP = """\
NAME or #N    play the action with that name or number
/WORDS        list the actions whose names have all those words
:all          list every action
:hint         what the oracle and the model would do
:why [NAME]   the features behind the model's choice, or behind that action's score
:auto [N]     let the model, or else the oracle, play N steps or to the end
:undo [N]     take back N steps, or one
:quit         leave, as do Ctrl-D and Ctrl-C
The start of a command is enough, as in :u and :h."""

_ADVISERS = {
    "optimal": "The oracle",
    "approximate": "The oracle, which is not always right",
    "greedy": "There is no oracle. The best immediate reward",
}


def play(episode: Episode) -> None:
    """Read commands from standard input until it ends, or until the player leaves."""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` editing and history.
    game = Game(episode)
    print("Type an action's name or #number. :hint, :undo and :quit also work; ? lists the rest.")
    game.show()
    while game.going:
        try:
            line = input("> ")
        except EOFError:
            print()
            return
        if not sys.stdin.isatty():
            print(printable(line))
        game.obey(line)


class Game:
    """Prints the state, and obeys one line at a time."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.going = True
        self._names: dict[int, str] = {}  # Of the legal actions.
        self._commands: dict[str, Callable[[str], None]] = {
            "all": lambda _: self._list(list(self._names), len(self._names)),
            "auto": self._auto,
            "hint": self._hint,
            "help": lambda _: print(_HELP),
            "quit": self._quit,
            "undo": self._undo,
            "why": self._why,
        }

    def show(self) -> None:
        """The input, the partial output, and the actions or the result."""
        episode, earned = self.episode, sum(self.episode.rewards)
        self._names = {a: printable(episode.name(a)) for a in episode.candidates()}
        print(f"\n{episode.show()}\n")
        if episode.running:
            print(f"Step {len(episode.played) + 1}. Reward so far: {earned:.4g}. Actions:")
            self._list(list(self._names), _LISTED)
            return
        scores = ", ".join(f"{printable(k)} {v:.1f}" for k, v in episode.metrics().items())
        print(f"Finished. Total reward {earned:.4g}, loss {episode.loss:.4g}, {scores}.")
        print("Press Enter to leave, or :undo to go back.")

    def obey(self, line: str) -> None:
        """An action's name comes before a number, a search or a command without its colon."""
        text = printable(line.strip())
        word, _, rest = text.removeprefix(":").partition(" ")
        commands = [name for name in self._commands if word and name.startswith(word.lower())]
        if text.startswith(":") and commands:
            self._commands[commands[0]](rest.strip())
        elif (action := self._named(text)) is not None:
            self._play(action)
            self.show()
        elif word in self._commands or text == "?":
            self._commands.get(word, self._commands["help"])(rest.strip())
        elif self.episode.running:
            self._search(text.removeprefix("/"))
        elif text:
            print("The episode is over. Type :undo or :quit.")
        else:
            self.going = False

    def _named(self, text: str) -> int | None:
        """The one action that `text` names."""
        by_number = [a for a in self._names if f"#{a}" == text]
        by_name = [a for a, name in self._names.items() if name.strip() == text]
        found = by_number or by_name or [a for a in self._names if str(a) == text]
        return found[0] if text and len(found) == 1 else None

    def _play(self, action: int) -> None:
        name = printable(self.episode.name(action))
        print(f"Played {name}. Reward: {self.episode.step(action):+.4g}")

    def _search(self, text: str) -> None:
        words = text.casefold().split()
        found = [a for a, name in self._names.items() if all(w in name.casefold() for w in words)]
        if found:
            self._list(found, _LISTED)
        else:
            print(f"No legal action matches {text}. Type :all to list them, or ? for help.")

    def _list(self, actions: Sequence[int], limit: int) -> None:
        _print_columns([f"#{a} {self._names[a]}" for a in actions[:limit]])
        if len(actions) > limit:
            print(f"  and {len(actions) - limit:,} more. Search with /WORDS, or type :all.")

    def _hint(self, _: str) -> None:
        episode = self.episode
        if not episode.running:
            print("The episode is over.")
            return
        observation = episode.candidates()
        best = observation.actions[episode.costs() < TOLERANCE].tolist()
        more = f", and {len(best) - _HINTED} more" if len(best) > _HINTED else ""
        print(f"{_ADVISERS[episode.reference]}: {self._listed(best[:_HINTED])}{more}")
        if (scores := episode.scores()) is not None:
            print("The model's scores:")
            for k in np.argsort(-scores, kind="stable")[:_HINTED]:
                print(f"  {scores[k]:+8.3f}  {self._listed([observation.actions[k]])}")
        elif episode.agent is not None:
            print(f"The model: {self._listed([episode.agent_action()])}")

    def _listed(self, actions: Iterable[int]) -> str:
        return ", ".join(f"#{action} {self._names[action]}" for action in actions)

    def _why(self, text: str) -> None:
        episode = self.episode
        if not episode.running:
            print("The episode is over.")
        elif episode.theta is None:
            print("This needs a linear model, with a weight for each feature: --model MODEL.")
        elif (action := self._named(text) if text else episode.agent_action()) is None:
            self._search(text)
        else:
            print(reason(episode.theta, episode.candidates(), episode.batch, action, top=10))

    def _auto(self, text: str) -> None:
        episode = self.episode
        if count := _count(text, sys.maxsize):
            while count and episode.running:
                self._play(episode.agent_action() if episode.agent else episode.best_action())
                count -= 1
            self.show()

    def _undo(self, text: str) -> None:
        if not self.episode.played:
            print("There is nothing to undo.")
        elif count := _count(text, 1):
            self.episode.rewind(max(0, len(self.episode.played) - count))
            self.show()

    def _quit(self, _: str) -> None:
        self.going = False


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
