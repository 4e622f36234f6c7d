"""No module but `compat` uses a private name of another library."""

import ast
import re
from pathlib import Path

import pytest

import swarm_viz as sv

PACKAGE = Path(sv.__file__).parent
# Python documents these in spite of their underscores.
DOCUMENTED = {"_asdict", "_field_defaults", "_fields", "_make", "_replace", "_exit", "_thread"}
BY_NAME = ("getattr", "hasattr", "setattr", "delattr")


def is_private(name):
    return isinstance(name, str) and re.fullmatch(r"_+[a-zA-Z](\w*[a-zA-Z0-9])?", name) is not None


def is_call_of(node, names):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in names


def key_of_vars(node):
    """Return the `key` of `vars(x)[key]` or of `vars(x).get(key)`."""
    if isinstance(node, ast.Subscript) and is_call_of(node.value, ["vars"]):
        return getattr(node.slice, "value", None)
    is_method_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    if is_method_call and node.args and is_call_of(node.func.value, ["vars"]):
        return getattr(node.args[0], "value", None)
    return None


def definitions(tree):
    """Yield the names that some code gives to its own functions, classes and attributes."""
    for node in ast.walk(tree):
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif is_store and isinstance(node, ast.Name):
            yield node.id
        elif is_store and isinstance(node, ast.Attribute):
            if getattr(node.value, "id", None) in ("self", "cls"):
                yield node.attr
        elif is_store:
            yield key_of_vars(node)


def attributes(tree):
    """Yield the attributes that some code reads or sets, also by their names as texts."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.attr
        elif is_call_of(node, BY_NAME):
            yield getattr(node.args[1], "value", None)
        else:
            yield key_of_vars(node)


def texts(tree):
    return (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))


def foreign_imports(tree):
    """Yield each part of the names that some code imports from other packages."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] != "swarm_viz":
                    yield from parts


def trespasses(sources):
    """Return the foreign private names that each of some modules uses, if it uses any."""
    trees = {name: ast.parse(source) for name, source in sources.items()}
    compat = trees.pop("compat.py")
    reserved = {*attributes(compat), *texts(compat)}
    ours = set().union(*map(definitions, trees.values()))
    found = {}
    for name, tree in trees.items():
        used = set(attributes(tree))
        suspects = (used - ours) | (reserved & {*used, *texts(tree)}) | set(foreign_imports(tree))
        if private := sorted(filter(is_private, suspects - DOCUMENTED)):
            found[name] = private
    return found


def test_only_compat_uses_the_private_names_of_other_libraries():
    files = PACKAGE.rglob("*.py")
    sources = {file.relative_to(PACKAGE).as_posix(): file.read_text("utf-8") for file in files}
    assert trespasses(sources) == {}


@pytest.mark.parametrize(
    "line",
    [
        "plot._secret",
        "plot._secret = 1",
        "getattr(plot, '_secret', None)",
        "vars(plot)['_secret']",
        "vars(plot).get('_secret')",
        "from holoviews._secret import thing",
        "from holoviews import _secret",
        "import holoviews._secret",
        "NAMES = ['_known']",
        "self._known = 1",
    ],
)
def test_the_guard_notices(line):
    own = "self._own = other._own + row._replace().__class__"
    found = trespasses({"compat.py": "env._known", "own.py": own, "other.py": line})
    assert found == {"other.py": re.findall(r"_secret|_known", line)}
