"""Writes out a class or function of a notebook or script as a module that stands alone."""

import ast
import inspect
import symtable
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def written_out(name: str) -> str:
    """The last statement that defined `name` in `__main__`, after those that it needs."""
    main = vars(sys.modules["__main__"])
    statements = [each for cell in _cells() for each in _statements(cell)]
    latest = {bound: place for place, each in enumerate(statements) for bound in _bound_by(each)}
    if name not in latest:
        return f"raise OSError('no source was found: give resume the object {name} itself')\n"
    needed: dict[int, str] = {}
    values: dict[str, str] = {}
    unread, seen = [name, "*"], set()
    while unread:
        seen.add(word := unread.pop())
        if word in main and _is_literal(main[word]):  # as it is now, however it came about
            values[word] = f"{word} = {main[word]!r}"
        elif (place := latest.get(word)) is not None:
            needed[place] = ast.unparse(statements[place])
            unread += _used_by(statements[place]) - seen
    return "\n\n".join([*sorted(values.values()), *map(needed.__getitem__, sorted(needed))]) + "\n"


def _cells() -> Iterator[ast.AST]:
    main = sys.modules["__main__"]
    texts = getattr(main, "In", [])  # IPython's history, with its magics turned into Python
    with suppress(OSError, TypeError):  # Python's own prompt keeps no source
        texts = texts or [inspect.getsource(main)]
    for text in texts:
        with suppress(SyntaxError):
            yield ast.parse(text)


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Those that bind global names, also inside `if` and the like."""
    for child in ast.iter_child_nodes(node):
        if isinstance(
            child, _DEFINITIONS | ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
        ):
            yield child
        else:
            yield from _statements(child)


def _bound_by(statement: ast.stmt) -> Iterable[str]:
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _used_by(statement: ast.stmt) -> set[str]:
    """The globals that it reads. A function's local `net` is not the notebook's."""
    tables, used = [symtable.symtable(ast.unparse(statement), "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        used |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return used


def _is_literal(value: object) -> bool:
    with suppress(ValueError, SyntaxError):
        return type(ast.literal_eval(repr(value))) is type(value)
    return False
