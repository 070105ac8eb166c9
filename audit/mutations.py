"""Generate small faults from the source of `mathkit.theory`.

There are four kinds. A "term" is dropped from a sum that a function returns, an "addend"
from any other sum, a "constant" is halved, and an "exponent" is halved.
"""

import ast
import copy
import inspect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from types import FunctionType
from typing import Any

from .chapter import ROOT

MODULES = sorted(path.stem for path in (ROOT / "mathkit/theory").glob("[a-z]*.py"))
#: A sum inside one of these is still the sum that is returned.
_WRAPPERS = {"sqrt", "float", "asarray", "check_overflow", "min", "minimum"}
#: Their arguments state hypotheses or sizes, and are no part of a formula.
_IGNORED_CALLS = ("validate_", "check_hypothesis", "check_finite", "raise_", "range")


@dataclass(frozen=True)
class Mutation:
    """The `definition` of a `function` of a `module`, with one fault in it."""

    module: str
    function: str
    kind: str
    description: str
    definition: ast.FunctionDef = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return f"{self.function}: {self.kind} {self.description}"

    def find_target(self) -> Any:
        module = import_module(f"mathkit.theory.{self.module}")
        target = attrgetter(self.function)(module)
        return inspect.unwrap(getattr(target, "fget", target))

    def apply(self) -> None:
        """Replace the function's code, so that every alias of it has the fault too."""
        target, definition = self.find_target(), copy.copy(self.definition)
        definition.decorator_list = []
        tree = ast.fix_missing_locations(ast.Module([definition], []))
        scope: dict[str, FunctionType] = {}
        exec(compile(tree, self.name, "exec"), target.__globals__, scope)
        target.__code__ = scope[definition.name].__code__


def _get_call_name(node: ast.AST) -> str:
    return (
        ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
    )


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _list_addends(node: ast.expr) -> list[ast.expr]:
    """Return the addends of a sum or of a root sum of squares, or else `node` itself."""
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _list_addends(left) + _list_addends(right)
        case ast.Call(args=arguments) if _get_call_name(node) == "hypot":
            return [addend for part in arguments for addend in _list_addends(part)]
    return [node]


def _find_terms(node: ast.expr, values: dict[str, ast.expr]) -> list[ast.expr]:
    """Return the addends of the outermost sums in `node`, following local names."""
    if len(addends := _list_addends(node)) > 1:
        # A sum such as 1 + q is a factor, and not a sum of terms.
        return [] if any(map(_is_number, addends)) else addends
    match node:
        case ast.Name(name) if name in values:
            return _find_terms(
                values[name], {k: v for k, v in values.items() if k != name}
            )
        case ast.BinOp(left, ast.Mult(), right) | ast.IfExp(_, left, right):
            children = [left, right]
        case ast.BinOp(left, ast.Div() | ast.Pow() | ast.Sub()):
            children = [left]
        case ast.Tuple(elements):
            children = elements
        case ast.Call(args=arguments) if (
            name := _get_call_name(node)
        ) in _WRAPPERS or name.istitle():
            children = arguments
        case _:
            children = []
    return [term for child in children for term in _find_terms(child, values)]


def _walk_formulas(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that take part in a formula: no conditions, indices or messages."""
    is_ignored = isinstance(
        node,
        ast.Compare
        | ast.JoinedStr
        | ast.Raise
        | ast.keyword
        | ast.arguments
        | ast.List,
    )
    if is_ignored or _get_call_name(node).startswith(_IGNORED_CALLS):
        return
    yield node
    children = (
        [node.value] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node)
    )
    for child in children:
        yield from _walk_formulas(child)


def _list_changes(
    definition: ast.FunctionDef,
) -> Iterator[tuple[str, ast.AST, str, ast.AST]]:
    """Yield each fault's kind, its node, a template for the replacement, and its context."""
    nodes: list[Any] = [
        node for statement in definition.body for node in _walk_formulas(statement)
    ]
    parents: dict[ast.AST, Any] = {
        child: node for node in nodes for child in ast.iter_child_nodes(node)
    }
    values = {
        ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)
    }
    returned = [n.value for n in nodes if isinstance(n, ast.Return) and n.value]
    if "log" in definition.name:  # the addends of a logarithm are factors
        returned = []
    terms = {term for value in returned for term in _find_terms(value, values)}
    for node in nodes:
        parent = parents.get(node, definition)
        call_name = _get_call_name(parent)
        operator = getattr(parent, "op", None)
        is_power = isinstance(operator, ast.Pow) and node is getattr(
            parent, "right", None
        )
        is_addend = isinstance(operator, ast.Add | ast.Sub) and isinstance(
            node, ast.expr
        )
        is_target = isinstance(getattr(node, "ctx", None), ast.Store)  # of +=
        if is_power or (call_name == "pow" and node is parent.args[-1]):
            yield "exponent", node, "({}) / 2", parent
        elif _is_number(node):
            if node.value:
                yield "constant", node, "{} / 2", parent
        elif node in terms:
            yield "term", node, "0 * ({})", node
        elif is_addend and len(_list_addends(node)) == 1 and not is_target:
            yield "addend", node, "0 * ({})", node
        if _get_call_name(node) == "sqrt":
            yield "exponent", node, "({}) ** 0.5", node


def _replace_node(
    definition: ast.FunctionDef, node: ast.AST, template: str
) -> ast.FunctionDef:
    replacement = ast.parse(template.format(ast.unparse(node)), mode="eval").body
    # The memo makes deepcopy put the replacement wherever it meets the node.
    return copy.deepcopy(definition, {id(node): replacement})


def list_mutations(module: str) -> list[Mutation]:
    source = (ROOT / f"mathkit/theory/{module}.py").read_text(encoding="utf-8")
    definitions: dict[str, ast.FunctionDef] = {}
    for statement in ast.parse(source).body:
        prefix, members = (
            (f"{statement.name}.", statement.body)
            if isinstance(statement, ast.ClassDef)
            else ("", [statement])
        )
        definitions |= {
            prefix + m.name: m for m in members if isinstance(m, ast.FunctionDef)
        }
    mutations = []
    for function, definition in definitions.items():
        counts: Counter[tuple[str, str]] = Counter()
        for kind, node, template, context in _list_changes(definition):
            text = ast.unparse(node)
            if context is not node:
                text += f" in {ast.unparse(context)}"
            counts[kind, text] += 1
            text += f" ({counts[kind, text]})" * (counts[kind, text] > 1)
            mutated = _replace_node(definition, node, template)
            mutations.append(Mutation(module, function, kind, text, mutated))
    return mutations
