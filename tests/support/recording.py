"""A transport that keeps its news, for tests that need no browser."""

import json

from swarm_viz.view.display.transport import Transport


class Recording(Transport):
    def __init__(self, layout):
        super().__init__(layout)
        self.texts = []

    def _send(self, news):
        self.texts.append(news)

    @property
    def news(self):
        return [json.loads(text) for text in self.texts]
