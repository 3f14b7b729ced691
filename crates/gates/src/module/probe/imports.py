"""Runs each import of the module, also those that wait in a function or for a type checker."""

from __future__ import annotations

import ast
import importlib
import sys
from collections.abc import Iterator

from .order import TOP, Fault, Order, explain, read


def statements(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.Import, ast.ImportFrom)):
            yield child
        else:
            yield from statements(child)


def known(text: str) -> set[str]:
    try:
        return {ast.dump(it) for it in statements(ast.parse(text))}
    except SyntaxError:
        return set()


def faults_of(order: Order, path: str) -> Iterator[Fault]:
    try:
        tree = ast.parse(read(path), path)
    except SyntaxError as error:
        yield Fault(path=path, line=error.lineno, text=f"SyntaxError: {error.msg}")
        return
    name = order.module_name(path)
    package = name if path.endswith("__init__.py") else name.rpartition(".")[0]
    old = known(order.before.get(path, ""))
    is_sound = True
    for statement in statements(tree):
        if ast.dump(statement) in old:
            continue
        try:
            code = compile(ast.Module([statement], []), "<import>", "exec")
            exec(code, {"__name__": name, "__package__": package})
        except (Exception, SystemExit) as error:
            is_sound = False
            text = f"`{ast.unparse(statement)}` fails: {explain(error)}"
            yield Fault(path=path, line=statement.lineno, text=text)
    if is_sound and path in order.code and path not in order.before:
        try:
            importlib.import_module(name)
        except (Exception, SystemExit) as error:
            yield Fault(path=path, line=None, text=f"it cannot be imported: {explain(error)}")


def faults(order: Order) -> list[Fault]:
    # pytest puts a test's folder on the path, so tests import their neighbours by bare names.
    found = [fault for path in order.code for fault in faults_of(order, path)]
    sys.path.extend(str((TOP / path).parent) for path in order.tests)
    return found + [fault for path in order.tests for fault in faults_of(order, path)]
