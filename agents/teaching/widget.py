"""`play` in a notebook. It uses only ipywidgets' own controls, which hosted notebooks can show."""

import functools
import html
from collections.abc import Callable
from typing import Any

from spmdp_gym import InputError
from spmdp_gym.errors import printable
from spmdp_gym.render.page import data_url
from spmdp_gym.render.scenes import shortened

from ..base.agent import Agent
from .episode import Episode
from .play import LISTED, Game

_LABEL = 80  # The most characters on a button. Its tooltip has them all.


def play(env: Any, index: int = 0, agent: Agent | None = None) -> "Play":
    """Be the agent on example `index` of the env's split. A notebook shows the result as a widget.

    With an `agent`, the hints include its scores. This needs ipywidgets.
    """
    if not (agent is None or isinstance(agent, Agent)):
        raise InputError(f"play needs an Agent, not {type(agent).__name__}. Use as_agent.")
    return Play(Game(Episode.of(env, index, agent)))


class Play:
    """An episode that a person plays with buttons. Later cells can read how it went."""

    def __init__(self, game: Game) -> None:
        try:
            import ipywidgets as ui
        except ModuleNotFoundError:
            raise InputError(
                "play needs ipywidgets. Run `%pip install ipywidgets`, and reload the page."
            ) from None

        def button(label: str, does: Callable[[], str | None], **layout: str) -> Any:
            made = ui.Button(description=label, layout={"width": "auto", **layout})
            # A fast second click can come from a button that the new state has disabled.
            made.on_click(lambda _: None if made.disabled else self._click(does))
            return made

        def play_listed(k: int) -> str:
            return game.play(self._listed[k])

        def row(children: list[Any]) -> Any:
            return ui.HBox(children, layout={"flex_flow": "row wrap"})

        self._game, self._listed = game, list[int]()
        self._view, self._status, self._more, self._said = (ui.HTML() for _ in range(4))
        self._search = ui.Text(placeholder="Search the actions")
        self._as_text = ui.Checkbox(description="As text", indent=False, layout={"width": "auto"})
        # The browser keeps every widget that is ever made, so all the states share these buttons.
        self._actions = [
            button("", functools.partial(play_listed, k), min_width="2.5em") for k in range(LISTED)
        ]
        self._back = [
            button("Undo", lambda: game.undo(1)),
            button("Start again", lambda: game.undo(len(self.rewards))),
        ]
        self._advice = [
            button("Hint", game.hint),
            button("Play for me", lambda: game.play(game.advised())),
        ]
        if game.episode.theta is not None:
            self._advice.append(button("Why?", game.why))
        for control in (self._search, self._as_text):
            control.observe(lambda _: self._refresh(), "value")
        tools = row([*self._back, *self._advice, self._as_text])
        choices = [self._search, row(self._actions), self._more]
        self._box = ui.VBox([self._view, self._status, *choices, tools, self._said])
        self._refresh()

    @property
    def finished(self) -> bool:
        """Whether the output is complete."""
        return not self._game.episode.running

    @property
    def rewards(self) -> list[float]:
        """The reward of each step so far."""
        return list(self._game.episode.rewards)

    @property
    def loss(self) -> float:
        """The loss of the output so far."""
        return self._game.episode.loss

    def step(self, name: str) -> float:
        """Play the action with this name or `#number`, as its button does, and give its reward."""
        if self.finished:
            raise InputError("The episode is over, so there is no action to play.")
        if (action := self._game.named(printable(str(name).strip()))) is None:
            raise InputError(f"{name!r} is not the name of exactly one legal action.")
        self._say(self._game.play(action))
        return self.rewards[-1]

    def _click(self, does: Callable[[], str | None]) -> None:
        """A notebook does not show what a button raises, so an error goes into the widget."""
        try:
            self._say(does())
        except Exception as error:
            self._said.value = _as_text(printable(f"{type(error).__name__}: {error}"))
            raise

    def _say(self, text: str | None) -> None:
        self._said.value = _as_text(text, "pre-wrap") if text else ""
        self._search.value = ""  # A search may not fit the new state.
        self._refresh()

    def _refresh(self) -> None:
        game, picture = self._game, self._game.episode.draw()
        if picture is None or self._as_text.value:
            view = _as_text(game.episode.show())
        else:
            view = f'<img alt="The state" src="{data_url(picture)}" style="max-width: 100%">'
        self._view.value = f'<div style="max-height: 480px; overflow: auto">{view}</div>'
        self._status.value = f"<b>{html.escape(game.status())}</b>"
        _show(self._as_text, picture is not None)
        _show(self._search, len(game.names) > LISTED)

        found = game.search(self._search.value)
        self._listed, hidden = found[:LISTED], len(found) - LISTED
        for button, action in zip(self._actions, self._listed, strict=False):
            button.tooltip = f"#{action} {game.names[action]}"
            button.description = shortened(game.names[action].strip(), _LABEL) or f"#{action}"
        for k, button in enumerate(self._actions):
            button.disabled = k >= len(self._listed)
            _show(button, not button.disabled)
        self._more.value = f"and {hidden:,} more. Search to find them." if hidden > 0 else ""
        if game.names and not found:
            self._more.value = "No legal action matches."
        for button in self._back:
            button.disabled = not self.rewards
        for button in self._advice:
            button.disabled = self.finished

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._box)

    def __repr__(self) -> str:
        return f"Play({len(self.rewards)} steps, loss {self.loss:.4g})"


def _as_text(text: str, white_space: str = "pre") -> str:
    style = f"margin: 0; line-height: 1.3; overflow: auto; white-space: {white_space}"
    return f'<pre style="{style}">{html.escape(text)}</pre>'


def _show(widget: Any, shown: bool) -> None:
    widget.layout.display = None if shown else "none"
