"""Generate mutants of the algorithm code, as text in memory.

mutmut's own driver skips decorated classes, decorated functions and module constants, so its
operators are applied here to every node instead, with four more of ours. Types, imports,
docstrings and the wording of error messages are not mutated.
"""

import ast
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

import libcst as cst
from libcst import matchers
from libcst.metadata import MetadataWrapper, PositionProvider, WhitespaceInclusivePositionProvider
from mutmut.mutation.mutators import mutation_operators

OPPOSITES = {"min": "max", "max": "min", "ceil": "floor", "floor": "ceil", "popleft": "pop"}
DOCSTRING = matchers.Expr(matchers.SimpleString())
UNMUTATED = cst.Annotation | cst.TypeAlias | cst.Import | cst.ImportFrom


@dataclass(frozen=True)
class Mutant:
    key: str
    """The scope, and the line before and after. It has no line number, so edits keep it valid."""
    module: str
    source: str
    lines: frozenset[int] | None
    """The lines of the statement that it changes. None if importing the module runs that."""


def generate_replacements(node, parent, in_function):
    """Yield each replacement for `node`."""
    for kind, _, operator in mutation_operators:
        if isinstance(node, kind):
            yield from operator(node)
    if isinstance(node, cst.Integer | cst.Float):  # mutmut only adds one.
        yield cst.parse_expression(repr(node.evaluated_value - 1))
    if isinstance(node, cst.Name) and node.value in OPPOSITES:
        yield node.with_changes(value=OPPOSITES[node.value])
    if isinstance(parent, cst.If) and node is parent.test:
        yield from (cst.Name("True"), cst.Name("False"))
    if in_function and isinstance(node, cst.Assign | cst.AugAssign | cst.Expr | cst.Raise):
        yield cst.Pass()


def iterate_mutation_sites(node, ancestors=()):
    """Yield each node that may be mutated, with its ancestors from the outermost."""
    if isinstance(node, UNMUTATED) or matchers.matches(node, DOCSTRING):
        return
    if ancestors:
        yield node, ancestors
    if not isinstance(node, cst.Raise):
        for child in node.children:
            yield from iterate_mutation_sites(child, (*ancestors, node))


def describe_change(before, after):
    """Return the lines in which two texts differ, as `old => new`."""
    old, new = before.splitlines(), after.splitlines()
    for end in (0, -1):
        while old and new and old[end] == new[end]:
            del old[end], new[end]
    return " => ".join(" ".join(line.split("  # ")[0].strip() for line in x) for x in (old, new))


def generate_mutants(module, source):
    """Yield every distinct mutant of one module's source."""
    wrapper = MetadataWrapper(cst.parse_module(source))
    spans = wrapper.resolve(WhitespaceInclusivePositionProvider)
    positions = wrapper.resolve(PositionProvider)
    line_starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
    seen, keys = {ast.dump(ast.parse(source))}, Counter()

    for node, ancestors in iterate_mutation_sites(wrapper.module):
        definitions = [x for x in ancestors if isinstance(x, cst.ClassDef | cst.FunctionDef)]
        in_function = any(
            isinstance(x, cst.FunctionDef) and x.body in ancestors for x in definitions
        )
        for replacement in generate_replacements(node, ancestors[-1], in_function):
            span = spans[node]
            start, end = (
                line_starts[point.line - 1] + point.column for point in (span.start, span.end)
            )
            mutated = source[:start] + wrapper.module.code_for_node(replacement) + source[end:]
            if isinstance(node, cst.Match):  # Its code is generated without indentation.
                mutated = wrapper.module.deep_replace(node, replacement).code
            if (tree := ast.dump(ast.parse(mutated))) in seen:
                continue
            seen.add(tree)

            lines = None
            if in_function:
                statement = [x for x in ancestors if isinstance(x, cst.BaseStatement)][-1]
                extent = positions[statement]
                lines = frozenset(range(extent.start.line, extent.end.line + 1))
            scope = ".".join([module, *(x.name.value for x in definitions)])
            key = f"{scope}: {describe_change(source, mutated)}"
            keys[key] += 1
            yield Mutant(key if keys[key] == 1 else f"{key} ({keys[key]})", module, mutated, lines)
