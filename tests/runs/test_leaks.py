"""Files and pages give away nothing that users put into their own objects."""

from functools import partial

import gymnasium
import pytest

import swarm_viz as sv
from tests.support.saved_runs import assert_same_run, members_in

SECRET, HOME = "sk-not-a-real-key", "/home/someone/weights.pt"


class Client(sv.DiscreteUniform):
    def __init__(self, env=None, api_key=""):
        super().__init__(env)
        self.api_key = api_key


class Remote(sv.Swarm):
    def __init__(self, env, config=None, **options):
        super().__init__(env, Client(api_key=config["key"]), n_walkers=4, **options)
        self.config = config

    def begin(self):
        self.address = f"https://example.invalid/?key={self.config['key']}"
        self.folder = self.config["weights"].rpartition("/")[0]
        return super().begin()


class Guarded(gymnasium.Wrapper):
    def __init__(self, env, token):
        super().__init__(env)
        self.token = token

    def step(self, action):
        *outcome, info = self.env.step(action)
        return *outcome, info | {"token": self.token}


@pytest.mark.parametrize("islands", [False, True])
def test_no_file_or_page_holds_a_users_key_or_path(islands, tmp_path):
    path = tmp_path / "search.swarm"

    def search(epochs, key=SECRET, **options):
        env = Guarded(gymnasium.make("CartPole-v1"), key[::-1])
        make = partial(Remote, env, config={"key": key, "weights": HOME, HOME + "2": 1})
        maker = partial(sv.DistributedSwarm, make, 2, exchange_epochs=1) if islands else make
        return maker(max_epochs=epochs, seed=0, workers=1, **options).run()

    search(2, checkpoint=path)
    with pytest.raises(sv.RunFileError, match="is of other work"):
        search(4, "another key", checkpoint=path)
    run = search(4, checkpoint=path)
    assert_same_run(run, search(4))
    assert SECRET in str(run.settings)
    written = [*members_in(path).values(), *members_in(run.save(path.with_name("run"))).values()]
    written.append(run.to_html(path.with_name("page"), plots=[], progress=False).read_bytes())
    for text in (SECRET, SECRET[::-1], "/home/someone"):
        assert not any(text.encode() in data for data in written)
