"""Parses standard input with tree-sitter, and prints it as the lexemes and nodes of syntax.h.

The command holds this file's text, and runs it with the language's name as its argument. The answer is one
JSON object: {"error": why}, or

    "lexemes": [[start, end, kind, inactive], ...] in bytes
    "nodes": [[kind, function, parent, role, *span, *header, *condition], ...] in lexemes, parents first;
             a parent is counted from 1
    "note": null, or which lines were not understood
"""

from __future__ import annotations

import sys

if not sys.path[0]:  # under -c, the user's own files would hide the standard modules
    del sys.path[0]

import bisect
import importlib
import json
import re
from collections.abc import Iterator
from typing import Any

Node = Any  # tree_sitter.Node

PUNCTUATION, KEYWORD, NAME, LITERAL = range(4)  # dc_lexeme_kind
PART, STATEMENT, RESULT = range(3)  # dc_node_role
GRAMMARS = {"metal": "cpp", "objective-c++": "cpp"}

# The grammars' node types for each dc_node_kind. The rest are plain expressions or statements.
TYPES = {
    "OTHER": """else_clause pass_statement default_parameter typed_default_parameter class_definition
        impl_item trait_item mod_item namespace_definition struct_specifier class_specifier""",
    "FUNCTION": "function_definition function_item lambda lambda_expression closure_expression",
    "VARIABLE": "declaration field_declaration let_declaration const_item static_item",
    "BLOCK": "module source_file translation_unit block compound_statement declaration_list",
    "IF": "if_statement elif_clause if_expression",
    "WHILE": "while_statement while_expression loop_expression",
    "DO": "do_statement",
    "FOR": "for_statement for_range_loop for_expression",
    "SWITCH": "switch_statement match_statement match_expression with_statement",
    "BREAK": "break_statement break_expression",
    "CONTINUE": "continue_statement continue_expression",
    "RETURN": "return_statement return_expression",
    "GOTO": "goto_statement",
    "EXPRESSION": "assert_statement delete_statement",
    "THROW": "raise_statement throw_statement",
    "BINARY": """binary_operator boolean_operator comparison_operator augmented_assignment binary_expression
        assignment_expression compound_assignment_expr range_expression""",
    "UNARY": "unary_operator unary_expression update_expression",
    "TERNARY": "conditional_expression",
    "LITERAL": "integer float true false number_literal integer_literal float_literal boolean_literal",
    "SLICE": "slice",
}
KINDS = {name: kind for kind, names in TYPES.items() for name in names.split()}
COMMENTS = re.compile(r"(line_|block_)?comment|line_continuation")
STRINGS = re.compile(r"string|(raw_string|string|char)_literal|system_lib_string")
# A change in these would not build, or would say nothing about the tests.
NOT_MUTATED = re.compile(
    r"type|decorator|(inner_)?attribute_(item|declaration|specifier)|token_tree|macro_definition|\w*pattern|"
    r"(template_(argument|parameter)_list|type_arguments|type_parameters)|(array|function)_declarator|"
    r"static_assert_declaration|layout_specification|launch_bounds|preproc_(def|function_def|call|include)"
)
NOT_MUTATED_FIELDS = ("name", "type", "return_type", "field", "pattern")
# In a kernel, what does not parse costs the one statement, and not the one of these around it.
HOLDS_STATEMENTS = re.compile(
    r"ERROR|translation_unit|\w*(declaration_list|_definition|_clause|_specifier)|template_declaration|"
    r"linkage_specification|(compound|if|for|while|do|switch|case|try|labeled|attributed)_statement|"
    r"for_range_loop|preproc_(if|el)\w*"
)
C_TEXTS = rb"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
C_LEXEME = re.compile(
    C_TEXTS + rb"|\.?\d(?:[eEpP][+-]|[\w.])*|[\w\x80-\xff]+|<<=?|>>=?|\+\+|--|&&|\|\||->|::|##|"
    rb"[-+*/%&|^<>=!]=|[^\s\\]",
    re.S,
)
# Words that the nearest grammar lacks. Spaces take their place, so that no offset moves.
FOREIGN_WORDS = {
    "cuda": rb"\b__(?:align__\(\w+\)|restrict__)",
    "metal": rb"\[\[(?:[^\]\n]|\](?!\]))*\]\]|"
    rb"\b(?:kernel|vertex|fragment|device|constant|threadgroup|thread)\b(?=\s+[A-Za-z_]|\s*[*&])",
    "glsl": rb"\[\[[^\]\n]*\]\]|\b(?:precise|shared)\b|\blayout\s*\([^;{]*(?:\{[^}]*\}[^;]*)?;",
    "objective-c++": rb"@(?:interface|protocol)\b[^;\n]*\n.*?@end|@implementation[^\n{]*|@end|"
    rb"@autoreleasepool|@(?:class|synthesize|import)\b[^;]*;|@|(?<=\()\^(?=\w*\))|"
    rb"\b(?:__(?:bridge\w*|block|weak|strong)|_Nonnull|_Nullable)\b",
}
LOOP_MACRO = rb"\b[A-Z][A-Z_]{2,}(?= ?\([^;()\n]*;[^;\n]*;)"  # FOR_UNROLL (int i = 0; i < n; i++)
OBJC_METHOD = rb"(?m)^[-+] *\([^)\n]*\) *(\w+)[^{;]*(?=\{)"


class Refusal(Exception):
    """The source gives no sites; the argument says why."""


def padded(start: bytes, text: bytes) -> bytes:
    """`start`, and then spaces up to the length of `text`, whose line ends stay."""
    return start + re.sub(rb"[^\n]", b" ", text[len(start) :])


def messages_as_lists(code: bytes) -> bytes:
    """Turns Objective-C's [a set:b] into (a ,   b), from the inside out."""
    result, flat, opened = bytearray(code), bytearray(code), []
    for bracket in re.finditer(rb"[][(){}]", code):
        end = bracket.start()
        if bracket[0] in b"[({":
            opened.append(end)
        elif opened:
            start = opened.pop()
            inside = bytes(flat[start + 1 : end])
            if bracket[0] == b"]" and re.match(rb"\s*[\w.>-]*\w\s+\w+\s*(:(?!:)|$)", inside):
                result[start], result[end] = b"()"
                for selector in re.finditer(rb"(?<=\s)\w+\s*:(?!:)|^\s*[\w.>-]+\s+(\w+)\s*$", inside):
                    first, last = selector.span(selector.lastindex or 0)
                    result[start + 1 + first : start + 1 + last] = padded(b",", inside[first:last])
                    if selector.lastindex:
                        result[start + 1 + first] = ord(" ")
            flat[start : end + 1] = b"x" * (end + 1 - start)
    return bytes(result)


def for_grammar(text: bytes, language: str) -> bytes:
    """The text as its grammar can read it, with each statement and operator in its place."""
    text = re.sub(rb"^\xef\xbb\xbf", b"   " if language != "python" else b"\f\f\f", text)
    if language not in FOREIGN_WORDS:
        return text
    texts = list(re.finditer(C_TEXTS, text, re.S))
    code = re.sub(
        C_TEXTS, lambda found: padded(b"" if found[0][:1] == b"/" else b"x", found[0]), text, flags=re.S
    )
    hidden = code
    code = re.sub(FOREIGN_WORDS[language], lambda found: padded(b"", found[0]), code, flags=re.S)
    code = re.sub(LOOP_MACRO, lambda found: padded(b"for", found[0]), code)
    if language == "objective-c++":
        code = re.sub(rb"(\bfor *\([\w<> *]+) in ", rb"\1 :  ", code)
        code = re.sub(OBJC_METHOD, lambda found: padded(b"T " + found[1] + b"()", found[0]), code)
        code = re.sub(rb"(?<=[,=(]) (\s*)\^(?=\s*[({])", rb"\1[]", messages_as_lists(code))
    result = bytearray(code)
    for found in texts:
        if code[found.start()] == hidden[found.start()]:
            result[found.start() : found.end()] = found[0]
    return bytes(result)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, parents first. A string or a comment is one leaf."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        if not is_leaf(node):
            waiting.extend(reversed(node.children))


def is_leaf(node: Node) -> bool:
    return not node.child_count or bool(STRINGS.fullmatch(node.type) or COMMENTS.fullmatch(node.type))


def operands(node: Node) -> list[Node]:
    return [child for child in node.named_children if not COMMENTS.fullmatch(child.type)]


def is_rust_test(node: Node) -> bool:
    while (node := node.prev_named_sibling) and (node.type == "attribute_item" or node.is_extra):
        if re.match(rb"#\[(cfg\(test\)|(\w+::)?test\b)", node.text):
            return True
    return False


class Reader:
    def __init__(self, text: bytes, language: str) -> None:
        self.text, self.language = text, language
        self.strict = language in ("python", "rust")
        self.lexemes: list[list[int]] = []
        self.starts: list[int] = []
        self.nodes: list[list[str | int]] = []
        self.bound: set[tuple[str, bytes]] = set()  # Python's variables so far, each with its function

    def split(self, start: int, end: int) -> None:
        """Adds the lexemes that the grammar does not give: a directive's, and those hidden from it."""
        for found in C_LEXEME.finditer(self.text, start, end):
            if not found[0].startswith((b"//", b"/*", b"\xef\xbb\xbf")):
                kind = LITERAL if re.match(rb"""\.?\d|["']""", found[0]) else PUNCTUATION
                self.lexemes.append([*found.span(), NAME if re.match(rb"[A-Za-z_]", found[0]) else kind, 0])

    def read_lexemes(self, root: Node) -> None:
        done = 0
        for node in filter(is_leaf, walk(root)):
            start, end = node.byte_range
            if node.type.startswith(("preproc_", "#")) or not node.text.strip():
                continue
            self.split(done, start)
            done = end
            if KINDS.get(node.type) == "LITERAL" and node.text.startswith((b"-", b"+")):
                self.split(start, end)
            elif node.is_named and (KINDS.get(node.type) == "LITERAL" or STRINGS.fullmatch(node.type)):
                self.lexemes.append([start, end, LITERAL, 0])
            elif not COMMENTS.fullmatch(node.type):
                word = NAME if node.is_named else KEYWORD
                self.lexemes.append([start, end, word if re.match(rb"\w", node.text) else PUNCTUATION, 0])
        self.split(done, len(self.text))
        self.starts = [lexeme[0] for lexeme in self.lexemes]

    def span(self, start: int, end: int) -> list[int]:
        return [bisect.bisect_left(self.starts, start), bisect.bisect_left(self.starts, end)]

    def is_first_binding(self, node: Node, function: str) -> bool:
        """Such a Python assignment is a declaration: without it the next use would only raise NameError."""
        target = node.child_by_field_name("left")
        if target.type in ("attribute", "subscript"):
            return False
        known = len(self.bound)
        self.bind(target, function)
        return len(self.bound) > known

    def bind(self, target: Node, function: str) -> None:
        self.bound.update((function, node.text) for node in walk(target) if node.type == "identifier")

    def kind_of(self, node: Node, function: str) -> str | None:
        kind = KINDS.get(node.type)
        if node.type == "assignment" and self.is_first_binding(node, function):
            return "VARIABLE"
        if node.type == "macro_invocation" and re.match(rb"(panic|unreachable|bail)!", node.text):
            return "THROW"
        if node.type == "range_expression" and node.parent.type == "index_expression":
            return "SLICE"
        if kind == "BREAK" and any(child.type != "label" for child in operands(node)):
            return "OTHER"  # it gives a value
        if node.type in ("binary_operator", "binary_expression") and not re.search(
            "[=&|]", node.child_by_field_name("operator").type
        ):
            joins = any(re.search("string|^(list|tuple)$", child.type) for child in operands(node))
            return "EXPRESSION" if joins else kind
        return kind

    def function_of(self, node: Node, outer: str) -> str:
        """The name of the function or class that the node opens, after those around it."""
        name = node.child_by_field_name("type" if node.type == "impl_item" else "name")
        if node.type == "function_definition" and not name:
            declarators = (part for part in walk(node) if part.type == "function_declarator")
            name = next((part.child_by_field_name("declarator") for part in declarators), None)
        opens = r"(function|class)_definition|(function|impl|trait)_item|(struct|class)_specifier"
        if not name or not re.fullmatch(opens, node.type):
            return outer
        own = re.sub(r"<.*>|\s", "", name.text.decode(errors="replace"), flags=re.S)
        return outer + ("." if self.language == "python" else "::") + own if outer else own

    def header_of(self, node: Node, kind: str) -> list[int]:
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        if kind == "DO":
            return self.span(body.end_byte, node.child_by_field_name("condition").end_byte)
        has_header = body and (kind in ("IF", "WHILE", "FOR", "SWITCH") or node.type.startswith("function_"))
        return self.span(node.start_byte, body.start_byte) if has_header else [0, 0]

    def condition_of(self, node: Node, kind: str) -> list[int]:
        """Empty if there is none, or if it binds a name, which the body needs."""
        condition = node.child_by_field_name("condition")
        if kind == "TERNARY" and not condition:
            condition = operands(node)[1]
        if not condition or kind not in ("IF", "WHILE", "DO", "FOR", "TERNARY"):
            return [0, 0]
        if any(part.type in ("let_condition", "named_expression", "declaration") for part in walk(condition)):
            return [0, 0]
        if not self.strict and kind in ("IF", "WHILE", "DO"):
            condition = operands(condition)[-1]  # within the parentheses
        return self.span(*condition.byte_range)

    def role_of(self, node: Node, field: str | None) -> int:
        parent = node.parent
        if not parent or node.type in ("block", "init_statement") or field == "initializer":
            return PART
        if self.language != "rust":
            is_statement = node.type.endswith(("_statement", "_definition", "declaration", "_loop"))
            return STATEMENT if is_statement else PART
        if node.type.endswith(("_statement", "_declaration", "_item")):
            return STATEMENT
        return RESULT if parent.type in ("block", "match_block") else PART

    def is_left_out(self, node: Node, field: str | None) -> bool:
        parent = node.parent.type if node.parent else ""
        if (
            NOT_MUTATED.fullmatch(node.type)
            or field in NOT_MUTATED_FIELDS
            or (node.is_extra and not node.is_error)
        ):
            return True
        if (parent, field) in (("case_statement", "value"), ("function_definition", "declarator")):
            return True
        if parent.startswith("preproc_"):
            return field == "condition"
        return self.language == "rust" and node.type.endswith("_item") and is_rust_test(node)

    def add(self, node: Node, field: str | None, parent: int, function: str) -> None:
        if self.is_left_out(node, field):
            return
        first, end = self.span(*node.byte_range)
        in_wreck = node.parent and node.parent.is_error
        if (node.has_error or in_wreck) and not HOLDS_STATEMENTS.fullmatch(node.type):
            for lexeme in self.lexemes[first:end]:
                lexeme[3] = 1
            return
        role = self.role_of(node, field)
        default = "OTHER" if role == STATEMENT or HOLDS_STATEMENTS.fullmatch(node.type) else "EXPRESSION"
        if node.type == "expression_statement" and len(operands(node)) == 1:
            node = operands(node)[0]
            first, end = self.span(*node.byte_range)
            default = "OTHER" if re.search("string$|ellipsis", node.type) else "EXPRESSION"
        if first == end:
            return
        kind = self.kind_of(node, function) or default
        function = self.function_of(node, function)
        if node.type in ("parameters", "global_statement", "nonlocal_statement"):
            self.bind(node, function)
        if kind == "LITERAL" and end - first == 2:  # C's grammars count the sign in
            self.nodes.append(["UNARY", function, parent, role, first, end, 0, 0, 0, 0])
            parent, role, first = len(self.nodes), PART, first + 1
        header, condition = self.header_of(node, kind), self.condition_of(node, kind)
        self.nodes.append([kind, function, parent, role, first, end, *header, *condition])
        number = len(self.nodes)
        for index, child in enumerate([] if is_leaf(node) else node.children):
            if child.is_named:
                self.add(child, node.field_name_for_child(index), number, function)

    def line_of(self, offset: int) -> int:
        return self.text.count(b"\n", 0, offset) + 1

    def note(self) -> str | None:
        unread = [lexeme[0] for lexeme in self.lexemes if lexeme[3]]
        if 2 * len(unread) > len(self.lexemes):
            raise Refusal(f"most of it is not {self.language}, from line {self.line_of(unread[0])} on")
        lines = sorted({self.line_of(offset) for offset in unread})
        listed = ", ".join(map(str, lines[:8])) + (f" and {len(lines) - 8} more" if lines[8:] else "")
        return f"what the parser does not understand gets no mutants: line {listed}" if lines else None

    def read(self, root: Node) -> dict[str, object]:
        if self.strict and root.has_error:
            errors = (node for node in walk(root) if node.is_error or node.is_missing)
            raise Refusal(f"line {self.line_of(next(errors, root).start_byte)}: a syntax error")
        self.read_lexemes(root)
        self.add(root, None, 0, "")
        return {"lexemes": self.lexemes, "nodes": self.nodes, "note": self.note()}


def parse(text: bytes, language: str) -> Node:
    try:
        runtime = importlib.import_module("tree_sitter")
        grammar = importlib.import_module("tree_sitter_" + GRAMMARS.get(language, language))
    except ImportError as error:
        raise Refusal(
            f"{sys.executable} lacks {error.name}: run `make parsers` where decodecheck was built, "
            "or set DECODECHECK_PYTHON to a Python in which `pip install` put decodecheck"
        ) from error
    return runtime.Parser(runtime.Language(grammar.language())).parse(for_grammar(text, language)).root_node


def main() -> None:
    sys.setrecursionlimit(20_000)  # a chain of `else if` nests
    text, language = sys.stdin.buffer.read(), sys.argv[1]
    try:
        answer = Reader(text, language).read(parse(text, language))
    except Refusal as refusal:
        answer = {"error": str(refusal)}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
