"""The baseline of launch and memory: about the least that a Textual app can be."""

from textual.app import App
from textual.widgets import Static


class Minimal(App):
    def compose(self):
        yield Static("ready")

    def on_key(self):
        self.query_one(Static).update("pressed")


if __name__ == "__main__":
    Minimal().run()
