"""Organizers' Markdown as safe HTML."""

from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

# Images are left out: they would come from another host, which the content security policy forbids.
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "map", "area", "header", "footer", "nav", "aside"},
    allowed_classes={"th": {"value"}, "td": {"value"}},
)
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@lru_cache(maxsize=256)
def prose(text: str, *, under: int = 1) -> Markup:
    """Render Markdown as safe HTML, with its headings below level `under`."""
    tokens = _PARSER.parse(text)
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    top = min((int(token.tag[1]) for token in headings), default=1)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) - top + under + 1, 6)}"
    for token in tokens:
        if token.attrGet("style") == "text-align:right":  # the policy forbids inline styles too
            token.attrSet("class", "value")
    return Markup(_CLEANER.clean(_PARSER.renderer.render(tokens, _PARSER.options, {})))
