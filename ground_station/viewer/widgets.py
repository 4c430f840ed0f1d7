"""Small pieces that the page's parts share."""

import sqlite3
from collections.abc import Callable
from typing import Any

from nicegui import ui

from ...core import SlickwatchError


def box(classes: str = "", props: str = "") -> ui.element:
    return ui.element("div").classes(classes).props(props)


def button(text: str, on_click: Callable[..., Any] | None = None, classes: str = "") -> ui.button:
    return ui.button(text, color=None, on_click=on_click).props("flat no-caps dense").classes(classes)


def set_source(image: ui.element, source: str | None) -> None:
    if image.props.get("src") != source:
        image.props["src"] = source
        image.update()
    image.set_visibility(bool(source))


def attempt(action: Callable[[], None]) -> bool:
    """A refusal is shown to the operator."""
    try:
        action()
    except SlickwatchError as error:
        ui.notify(str(error), type="warning")
        return False
    except sqlite3.OperationalError as error:
        ui.notify(f"That could not be stored: {error}", type="negative")
        return False
    return True


class Sheet:
    """One dialog, filled anew each time that it opens."""

    def __init__(self) -> None:
        with ui.dialog() as self._dialog, ui.card().classes("sheet"):
            with box("row-of"):
                self._title = ui.label().classes("title")
                button("Close", self.close, "last")
            self._body = box("stack")

    def open(self, title: str) -> ui.element:
        self._title.set_text(title)
        self._body.clear()
        self._dialog.open()
        return self._body

    def close(self) -> None:
        self._dialog.close()


class Changes:
    """So that only what has changed is drawn."""

    def __init__(self) -> None:
        self._drawn: dict[str, object] = {}

    def __call__(self, part: str, state: object) -> bool:
        changed = part not in self._drawn or self._drawn[part] != state
        self._drawn[part] = state
        return changed
