"""Install the project as users do, in clean environments outside the checkout, and use it.

    python -m scripts.check_installs bare                          # a wheel, without extras
    python -m scripts.check_installs matrix python3.11 python3.12  # wheel and git, with and without
    python -m scripts.check_installs conda                         # environment.yml, by micromamba
    python -m scripts.check_installs lowest                        # the tests, on lowest versions

`git+file://` installs the last commit, so commit first.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.refresh_notebooks import NOTEBOOKS

ROOT = Path(__file__).parent.parent.resolve()
UV = [sys.executable, "-m", "uv", "--quiet"]
USE = """
import pathlib, sys
import swarm_viz as sv

assert pathlib.Path(sv.__file__).is_relative_to(sys.prefix), sv.__file__
assert all(getattr(sv, name) for name in sv.__all__)
run = sv.watch("MsPacman", max_frames=8_000, seed=0, workers=2, progress=False)
assert sv.load(run.save("run.swarm")).replay() == run.best_reward > 0
run.to_gif("run.gif", progress=False)
run.to_html("run.html", progress=False)
assert "<script>" in run.view()._repr_html_()
assert sv.watch("CartPole-v1", max_frames=500, progress=False).best_reward > 0
assert sv.minimize(sv.Sphere(2), tol=1e-6, progress=False).success
uses = {
    "mp4": lambda: run.to_mp4("run.mp4", progress=False),
    "parquet": lambda: run.to_parquet("run.parquet", progress=False),
    "envs": lambda: sv.plan("MiniGrid-Empty-5x5-v0", max_frames=100, progress=False),
}
for extra, use in uses.items():
    try:
        use()
    except ImportError as error:
        assert sys.argv[1] == "" and extra in str(error), error
    else:
        assert sys.argv[1] == "[all]", f"{extra} worked without its extra"
"""


def call(*command, cwd=ROOT):
    subprocess.run([str(part) for part in command], cwd=cwd, check=True)


def new_environment(folder, python):
    call(*UV, "venv", "--python", python, folder / "venv")
    return folder / "venv" / "bin" / "python"


def check_install(python, source, extras):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inner = new_environment(folder, python)
        if source == "wheel":
            call(*UV, "build", "--wheel", "--out-dir", folder)
            call(*UV, "pip", "install", "--python", inner, f"{next(folder.glob('*.whl'))}{extras}")
        else:
            call(*UV, "pip", "install", "--python", inner, "pip")
            requirement = f"swarm-viz{extras} @ git+{ROOT.as_uri()}"
            call(inner, "-m", "pip", "install", "--quiet", "--no-compile", requirement, cwd=folder)
        call(inner, "-c", USE, extras, cwd=folder)
        call(inner.with_name("swarm-viz"), "lab", "copies", "--no-open", cwd=folder)
        copies = sorted(path.name for path in (folder / "copies").rglob("*.ipynb"))
        assert copies == sorted(path.name for path in NOTEBOOKS), copies
    print(f"Works: {source}{extras} on {python}", flush=True)


def check_conda():
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name) / "env"
        call("micromamba", "create", "--yes", "--quiet", "-p", prefix, "-f", "environment.yml")
        call("micromamba", "run", "-p", prefix, "jupyter", "execute", NOTEBOOKS[0])
    print("Works: environment.yml")


def check_lowest():
    with tempfile.TemporaryDirectory() as name:
        inner = new_environment(Path(name), sys.executable)
        lowest = ["--resolution", "lowest-direct", "--editable", ".[all,test]"]
        call(*UV, "pip", "install", "--python", inner, *lowest)
        call(inner, "-m", "pytest", "-q", "-n", "auto")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["bare", "matrix", "conda", "lowest"])
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    asked = parser.parse_args()
    if asked.check in ("conda", "lowest"):
        {"conda": check_conda, "lowest": check_lowest}[asked.check]()
    else:
        is_bare = asked.check == "bare"
        for python in asked.pythons:
            for source in ["wheel"] if is_bare else ["wheel", "git"]:
                for extras in [""] if is_bare else ["", "[all]"]:
                    check_install(python, source, extras)
