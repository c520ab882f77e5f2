"""The manual's pages, and the code and links in them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("app/sequester/tasks/*/kit/README.md"))]
MARKDOWN = MarkdownIt().enable("table")


def blocks(text, language):
    """An indented block counts as `sh`."""
    code = (token for token in MARKDOWN.parse(text) if token.type in ("fence", "code_block"))
    return [token.content for token in code if (token.info or "sh") == language]


def inline(text, *kinds):
    return [child for token in MARKDOWN.parse(text) for child in token.children or () if child.type in kinds]
