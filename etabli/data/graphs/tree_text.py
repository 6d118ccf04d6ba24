"""Trees in brackets and in Newick. Nothing here calls itself, so depth costs no stack."""

import hashlib
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from etabli.data.graphs.structure import BrokenError

BRACKET_TOKEN = re.compile(r"[()]|[^\s()]+")
NEWICK_TOKEN = re.compile(r"\[[^\]]*\]|'(?:[^']|'')*'|[(),:;]|[^(),:;\[\]']+|.", re.S)
SPACE_BETWEEN_WORDS = re.compile(r"[^,\s]\s")
COMMA_AT_A_BRACKET = re.compile(r"[^\s(],\s*\(|\)[^\s()]*,")
NEEDS_QUOTES = re.compile(r"[(),:;\[\]']")


@dataclass
class Tree:
    """The root is node 0, and every node comes after its parent."""

    is_ordered: bool  # whether the order of a node's children means something
    parents: list[int] = field(default_factory=list)
    children: list[list[int]] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    lengths: list[float | None] = field(default_factory=list)  # of the branch above

    def grow(self, parent: int, label: str = "") -> int:
        node = len(self.parents)
        self.parents.append(parent)
        self.children.append([])
        self.depths.append(self.depths[parent] + 1 if node else 0)
        self.labels.append(label)
        self.lengths.append(None)
        if node:
            self.children[parent].append(node)
        return node


def parse(text: str) -> Tree:
    return _from_newick(text) if _is_newick(text) else _from_brackets(text)


def _is_newick(text: str) -> bool:
    """Its semicolon is often left off, and in a sentence's tree a comma is a word."""
    if text.endswith(";") or "," not in text or text.startswith("( "):
        return text.endswith(";")
    return bool(COMMA_AT_A_BRACKET.search(text) or not SPACE_BETWEEN_WORDS.search(text))


def _from_brackets(text: str) -> Tree:
    tree, node, before = Tree(is_ordered=True), -1, ""
    for token in BRACKET_TOKEN.findall(text):
        if node < 0 and (tree.parents or token != "("):
            raise BrokenError(f"{token[:20]!r} stands outside its brackets")
        if token == "(":
            node = tree.grow(node)
        elif token == ")":
            node = tree.parents[node]
        elif before == "(":
            tree.labels[node] = token
        else:
            tree.grow(node, token)
        before = token
    if node >= 0 or not tree.parents:
        raise BrokenError("a bracket is not closed")
    return tree


def _from_newick(text: str) -> Tree:
    tree, before = Tree(is_ordered=False), ""
    node = tree.grow(-1)
    for token in filter(None, map(str.strip, NEWICK_TOKEN.findall(text.removesuffix(";")))):
        if token[0] == "[" and len(token) > 1:  # a comment
            continue
        if before == ":":
            tree.lengths[node] = _length(token)
        elif token == "(" and before in ("", "(", ","):
            node = tree.grow(node)
        elif token == "," and node:
            node = tree.grow(tree.parents[node])
        elif token == ")" and node:
            node = tree.parents[node]
        elif token == ":" and tree.lengths[node] is None:
            pass
        elif token not in "(),:;[]'" and before in ("", "(", ",", ")"):
            tree.labels[node] = token[1:-1].replace("''", "'") if token[0] == "'" else token
        else:
            raise BrokenError(f"{token[:20]!r} stands where it can't")
        before = token
    if node or before in ("", ":"):
        raise BrokenError("a bracket is not closed" if node else "it is cut short")
    return tree


def _length(token: str) -> float:
    try:
        if math.isfinite(length := float(token)):
            return length
    except ValueError:
        pass
    raise BrokenError(f"{token[:20]!r} is no length of a branch")


def written(tree: Tree) -> str:
    """In one spelling. Where their order means nothing, children are sorted."""
    return _in_brackets(tree) if tree.is_ordered else _in_newick(tree)


def _in_brackets(tree: Tree) -> str:
    def is_bare(node: int) -> bool:
        """A first word with no label before it would be read as the label."""
        above = tree.parents[node]
        is_word = bool(node and tree.labels[node] and not tree.children[node])
        return is_word and bool(tree.labels[above] or tree.children[above][0] != node)

    def opening(node: int) -> str:
        label = tree.labels[node]
        return label if is_bare(node) else f"({label}{' ' if tree.children[node] else ''}"

    text = _walked(tree.children, " ", opening, lambda node: "" if is_bare(node) else ")")
    return f"( {text[1:]}" if _is_newick(text) else text


def _in_newick(tree: Tree) -> str:
    def closing(node: int) -> str:
        label, length = tree.labels[node], tree.lengths[node]
        label = "'" + label.replace("'", "''") + "'" if NEEDS_QUOTES.search(label) else label
        bracket = ")" if tree.children[node] else ""
        return bracket + label.strip() + ("" if length is None else f":{length!r}")

    children, keys = list(tree.children), [(0, b"")] * len(tree.parents)
    for node in reversed(range(len(keys))):
        children[node] = sorted(children[node], key=keys.__getitem__)
        below = [keys[child] for child in children[node]]
        content = b"".join([closing(node).encode(), *(digest for _, digest in below)])
        keys[node] = 1 + sum(size for size, _ in below), hashlib.sha256(content).digest()
    return _walked(children, ",", lambda node: "(" if children[node] else "", closing) + ";"


def _walked(
    children: list[list[int]],
    between: str,
    opening: Callable[[int], str],
    closing: Callable[[int], str],
) -> str:
    parts, waiting = [], list[int | str]([0])
    while waiting:
        if isinstance(item := waiting.pop(), str):
            parts.append(item)
            continue
        parts.append(opening(item))
        waiting.append(closing(item))
        waiting += [one for child in reversed(children[item]) for one in (between, child)][1:]
    return "".join(parts)
