"""The shape of the package: imports point down, and the Python API is complete."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import vecraga
from vecraga import results

ROOT = Path(__file__).parents[1]
LEVELS = [
    {"commands"},
    {"web"},
    {"library", "analysis", "demo"},
    {"operations"},
    {"state", "formats"},
    {"results"},
    {"label_rules"},
    {"learning"},
    {"raga", "voice", "store"},
    {"arguments"},
    {"audio", "runtime", "numerics"},
    {"notation", "notebook", "text", "json_lines"},
    {"errors"},
]
LEVEL_OF = {name: level for level, names in enumerate(LEVELS) for name in names}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for package in ("vecraga", "benchmarks", "training")
    for path in (ROOT / package).rglob("*.py")
    if path.stem != "__init__"
}


def imported(module):
    """Also inside functions, and for type checking."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from {node.module, *(f"{node.module}.{each.name}" for each in node.names)} & MODULES.keys()


def used_by(prefix):
    return {
        other for module in MODULES if f"{module}.".startswith(f"{prefix}.") for other in imported(module)
    }


@pytest.mark.parametrize("package", sorted(LEVEL_OF))
def test_imports_point_down(package):
    used = {module.split(".")[1] for module in used_by(f"vecraga.{package}")} - {package}
    assert {other for other in used if LEVEL_OF[other] <= LEVEL_OF[package]} == set()


def test_no_modules_import_each_other():
    assert len(
        list(TopologicalSorter({module: imported(module) for module in MODULES}).static_order())
    ) == len(MODULES)
    assert not [module for module in used_by("training") if module.startswith("benchmarks")]


def test_the_commands_and_the_page_call_only_the_library():
    used = {module.split(".")[1] for module in used_by("vecraga.commands") | used_by("vecraga.web")}
    assert used == {
        "commands",
        "web",
        "library",
        "demo",
        "results",
        "label_rules",
        "notation",
        "json_lines",
        "errors",
    }


def test_every_method_has_a_docstring_and_a_signature_and_every_result_type_is_exported():
    for name, method in inspect.getmembers(vecraga.Library, inspect.isfunction):
        if not name.startswith("_"):
            assert method.__doc__ and "return" in inspect.get_annotations(method), name
    defined = {
        name for name, _ in inspect.getmembers(results, inspect.isclass) if _.__module__ == results.__name__
    }
    assert all(getattr(vecraga, name) is getattr(results, name) for name in defined)
