"""A transport that keeps its messages, for tests that need no browser."""

import json

from swarm_viz.view.display.transport import Transport


class Recording(Transport):
    def __init__(self, layout):
        super().__init__(layout)
        self.texts = []

    def _send(self, message):
        self.texts.append(message)

    @property
    def messages(self):
        return [json.loads(text) for text in self.texts]
