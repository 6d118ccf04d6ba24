"""The reading and writing of trees in bracket notation and in Newick.

No function here is recursive, so a very deep tree can't overflow the stack.
"""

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
    """A tree as parallel lists. The root is node 0, and every node comes after its parent."""

    is_ordered: bool  # whether the order of a node's children matters
    parents: list[int] = field(default_factory=list)
    children: list[list[int]] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    lengths: list[float | None] = field(default_factory=list)  # of the branch to each node's parent

    def grow(self, parent: int, label: str = "") -> int:
        """Add a node under `parent`, which is -1 for the root, and return its index."""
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
    """Parse a tree in Newick or in bracket notation. Raise BrokenError if it is invalid."""
    return _parse_newick(text) if _is_newick(text) else _parse_brackets(text)


def _is_newick(text: str) -> bool:
    """Return whether the text is Newick, not bracket notation.

    Neither sign is enough alone: Newick's semicolon is often left off, and a comma can be a word in
    a sentence's tree.
    """
    if text.endswith(";") or "," not in text or text.startswith("( "):
        return text.endswith(";")
    return bool(COMMA_AT_A_BRACKET.search(text) or not SPACE_BETWEEN_WORDS.search(text))


def _parse_brackets(text: str) -> Tree:
    """Parse bracket notation, such as `(S (NP the cat) (VP sat))`, into an ordered tree."""
    tree, node, previous = Tree(is_ordered=True), -1, ""
    for token in BRACKET_TOKEN.findall(text):
        if node < 0 and (tree.parents or token != "("):
            raise BrokenError(f"{token[:20]!r} is outside its brackets")
        if token == "(":
            node = tree.grow(node)
        elif token == ")":
            node = tree.parents[node]
        elif previous == "(":
            tree.labels[node] = token
        else:
            tree.grow(node, token)
        previous = token
    if node >= 0 or not tree.parents:
        raise BrokenError("a bracket is not closed")
    return tree


def _parse_newick(text: str) -> Tree:
    """Parse Newick, such as `((a:0.1,b:0.2),c);`, into an unordered tree."""
    tree, previous = Tree(is_ordered=False), ""
    node = tree.grow(-1)
    for token in filter(None, map(str.strip, NEWICK_TOKEN.findall(text.removesuffix(";")))):
        if token[0] == "[" and len(token) > 1:  # a comment
            continue
        if previous == ":":
            tree.lengths[node] = _parse_length(token)
        elif token == "(" and previous in ("", "(", ","):
            node = tree.grow(node)
        elif token == "," and node:
            node = tree.grow(tree.parents[node])
        elif token == ")" and node:
            node = tree.parents[node]
        elif token == ":" and tree.lengths[node] is None:
            pass
        elif token not in "(),:;[]'" and previous in ("", "(", ",", ")"):
            tree.labels[node] = token[1:-1].replace("''", "'") if token[0] == "'" else token
        else:
            raise BrokenError(f"{token[:20]!r} is not allowed at this position")
        previous = token
    if node or previous in ("", ":"):
        raise BrokenError("a bracket is not closed" if node else "it ends too early")
    return tree


def _parse_length(token: str) -> float:
    """Parse a branch length. Raise BrokenError if it is not a finite number."""
    try:
        if math.isfinite(length := float(token)):
            return length
    except ValueError:
        pass
    raise BrokenError(f"{token[:20]!r} is not a valid branch length")


def serialise_tree(tree: Tree) -> str:
    """Return the tree's canonical text: brackets if it is ordered, and sorted Newick if not."""
    return _write_brackets(tree) if tree.is_ordered else _write_newick(tree)


def _write_brackets(tree: Tree) -> str:
    """Write an ordered tree in bracket notation that can't be mistaken for Newick."""

    def is_bare(node: int) -> bool:
        """Return whether the node is a leaf that can be written without brackets.

        The first child of an unlabelled node can't, because it would be read as the label.
        """
        parent = tree.parents[node]
        is_word = bool(node and tree.labels[node] and not tree.children[node])
        return is_word and bool(tree.labels[parent] or tree.children[parent][0] != node)

    def opening(node: int) -> str:
        """Return the text that comes before the node's children."""
        label = tree.labels[node]
        return label if is_bare(node) else f"({label}{' ' if tree.children[node] else ''}"

    text = _write_depth_first(
        tree.children, " ", opening, lambda node: "" if is_bare(node) else ")"
    )
    return f"( {text[1:]}" if _is_newick(text) else text


def _write_newick(tree: Tree) -> str:
    """Write a tree in Newick, with each node's children sorted by size and then by content."""

    def closing(node: int) -> str:
        """Return the text after the node's children: its bracket, label and branch length."""
        label, length = tree.labels[node], tree.lengths[node]
        label = "'" + label.replace("'", "''") + "'" if NEEDS_QUOTES.search(label) else label
        bracket = ")" if tree.children[node] else ""
        return bracket + label.strip() + ("" if length is None else f":{length!r}")

    children, keys = list(tree.children), [(0, b"")] * len(tree.parents)
    for node in reversed(range(len(keys))):
        children[node] = sorted(children[node], key=keys.__getitem__)
        child_keys = [keys[child] for child in children[node]]
        content = b"".join([closing(node).encode(), *(digest for _, digest in child_keys)])
        keys[node] = 1 + sum(size for size, _ in child_keys), hashlib.sha256(content).digest()
    return (
        _write_depth_first(children, ",", lambda node: "(" if children[node] else "", closing) + ";"
    )


def _write_depth_first(
    children: list[list[int]],
    between: str,
    opening: Callable[[int], str],
    closing: Callable[[int], str],
) -> str:
    """Write a tree depth first: each node's opening, its children, and then its closing."""
    parts, stack = [], list[int | str]([0])
    while stack:
        if isinstance(item := stack.pop(), str):
            parts.append(item)
            continue
        parts.append(opening(item))
        stack.append(closing(item))
        stack += [part for child in reversed(children[item]) for part in (between, child)][1:]
    return "".join(parts)
