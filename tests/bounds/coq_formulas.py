"""The formulas of proofs/Statements.v as Python functions. Syntax that is not known here is an error."""

import operator
import re
from inspect import Parameter, Signature
from pathlib import Path

import mpmath


def _source(name):
    text = (Path(__file__).parents[2] / "proofs" / name).read_text(encoding="utf-8")
    return re.sub(r"\(\*.*?\*\)", "", text, flags=re.DOTALL)


_BUILT_IN = {
    "sqrt": mpmath.sqrt,
    "ln": mpmath.log,
    "exp": mpmath.exp,
    "tanh": mpmath.tanh,
    "Rabs": abs,
    "Rmin": min,
    "Rmax": max,
    "Rle_dec": operator.le,
}
# Coq's levels: a lower one binds tighter. A leading minus is at 35, and application is tighter than all.
_OPERATORS = {
    "^": (30, operator.pow),
    "*": (40, operator.mul),
    "/": (40, lambda a, b: a / b if b else 0),
    "+": (50, operator.add),
    "-": (50, operator.sub),
    "<": (70, operator.lt),
    "<=": (70, operator.le),
    "/\\": (80, operator.and_),
    "\\/": (85, operator.or_),
}
_ON_NAT = _OPERATORS | {"/": (40, lambda a, b: mpmath.floor(a / b)), "-": (50, lambda a, b: max(a - b, 0))}
_END = ("", ")", "then", "else", *_OPERATORS)


def evaluate(body, values, operators=_OPERATORS):
    tokens = ["", *reversed(re.findall(r"[\w.]+|/\\|\\/|<=|\S", body))]

    def up_to(closing):
        value = expression(100)
        assert tokens.pop() == closing, body
        return value

    def atom():
        token = tokens.pop()
        if token == "(":
            return up_to(")")
        return mpmath.mpf(token) if token[0].isdigit() else (_BUILT_IN | FORMULAS | values)[token]

    def operand():
        if tokens[-1] == "-":
            tokens.pop()
            return -expression(35)
        if tokens[-1] == "if":
            tokens.pop()
            condition, yes, no = up_to("then"), up_to("else"), expression(100)
            return yes if condition else no
        head, arguments = atom(), []
        while tokens[-1] not in _END:
            arguments.append(atom())
        return head(*arguments) if arguments else head

    def expression(limit):
        value = operand()
        while tokens[-1] in operators and operators[tokens[-1]][0] < limit:
            level, apply = operators[tokens.pop()]
            value = apply(value, expression(level))
        return value

    return up_to("")


def _function(names, kind, body):
    signature = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in names.split()])

    def function(*positional, **keywords):
        values = signature.bind(*positional, **keywords).arguments
        return evaluate(body, values, _ON_NAT if kind == "nat" else _OPERATORS)

    function.__signature__ = signature
    return function


def definitions(head):
    return re.findall(rf"^Definition {head} :=(.*?)\.$", _source("Statements.v"), re.DOTALL | re.MULTILINE)


FORMULAS = {name: _function(*rest) for name, *rest in definitions(r"(\w+) \(([\w ]+) : (R|nat)\)(?: : \w+)?")}
STATEMENTS = dict(definitions(r"(\w+)_statement"))
THEOREMS = set(re.findall(r"^Theorem (\w+) : \1_statement\.", _source("Theorems.v"), re.MULTILINE))
