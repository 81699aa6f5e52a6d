"""Words for the inner workings stay off pages, and out of messages and the user docs."""

import ast
import re

from tests.support.site import ROOT
from tests.support.source import source_files

INTERNAL = re.compile(r"\b(sweeps?|swept|wake-?ups?|lots?|lease[sd]?)\b", re.IGNORECASE)
# Documented names, such as `reflect sweep`, and a template's own code.
CODE = re.compile(r"`[^`\n]*`|{%.*?%}|{{.*?}}|{#.*?#}|\ba lot\b")


def internal_words(text):
    return [found[0] for found in INTERNAL.finditer(CODE.sub("", text))]


def sentences_in(source):
    """The strings of several words, without the docstrings."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [each for each in strings if isinstance(each, str) and " " in each]


def test_pages_and_user_docs_have_no_internal_word():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("templates/**/*.*")]
    found = {
        path.name: internal_words(path.read_text(encoding="utf-8"))
        for path in files
        if path.name != "architecture.md"
    }
    assert len(found) > 50
    assert {name: words for name, words in found.items() if words} == {}


def test_messages_have_no_internal_word():
    sources = [source for source in source_files().values() if INTERNAL.search(source)]
    sentences = [each for source in sources for each in sentences_in(source)]
    assert sentences
    assert [each for each in sentences if internal_words(each)] == []
