import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "vecraga"
LEVELS = [
    {"commands"},
    {"web"},
    {"library"},
    {"learning"},
    {"raga", "voice", "store"},
    {"audio", "networks", "pictures"},
    {"errors"},
]
LEVEL_OF = {name: level for level, names in enumerate(LEVELS) for name in names}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("vecraga."):
            yield node.module.split(".")[1:]


@pytest.mark.parametrize("package", sorted(LEVEL_OF.keys() - {"errors", "pictures"}))
def test_imports_point_down(package):
    used = {parts[0] for path in (PACKAGE / package).rglob("*.py") for parts in imported(path)}
    assert {other for other in used - {package} if LEVEL_OF[other] <= LEVEL_OF[package]} == set()


def test_the_librarys_core_needs_none_of_its_verbs():
    used = {tuple(parts[:2]) for path in (PACKAGE / "library/core").glob("*.py") for parts in imported(path)}
    assert {parts[1] for parts in used if parts[0] == "library"} == {"core"}
