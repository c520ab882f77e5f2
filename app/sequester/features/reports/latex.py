"""Tables as LaTeX, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Sequence

from sequester.features.reports.parts import Chapter, Figure, Number, Table, Value

ONE_PAGE = 30  # rows
LONGEST = 1500  # characters in a cell, since a row cannot break across pages
FIT = r"width=.66\linewidth,height=.8\textheight,keepaspectratio"
SPECIAL = {
    **{character: "\\" + character for character in "#$%&{}"},
    **{character: "{" + character + "}" for character in "-,<>'`[]*!?"},  # no ligatures, and no options to `\\`
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "_": r"\_",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "−": "$-$",
    "–": "--",
}
# The character itself where the engine and its font have it, and else its code point: never an error or a gap.
UNICODE = r"""\ifdefined\Umathchar
  \providecommand{\sqchar}[2]{\iffontchar\font"#1 #2\else[U+#1]\fi}
\else
  \providecommand{\sqchar}[2]{\ifcsname u8:\detokenize{#2}\endcsname#2\else[U+#1]\fi}
\fi
"""
PREAMBLE = r"""\documentclass{article}
\ifdefined\Umathchar\else\usepackage[T1]{fontenc}\fi
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{array,graphicx,longtable}
\extrafloats{500}
\setlength{\LTcapwidth}{\textwidth}
\setlength{\parindent}{0pt}
"""


def text(plain: str) -> str:
    plain = " ".join(unicodedata.normalize("NFC", plain).split())
    return "".join(_character(character) for character in plain if character.isprintable())


def _character(character: str) -> str:
    if character in SPECIAL or character.isascii():
        return SPECIAL.get(character, character)
    return rf"\sqchar{{{ord(character):04X}}}{{{character}}}"


def _cell(value: Value) -> str:
    if isinstance(value, Number):
        main = rf"\textbf{{{_digits(value.text)}}}" if value.strong else _digits(value.text)
        beside = value.interval_text if value.signed else value.gain_text
        return rf"{main}~{{\scriptsize {_digits(beside)}}}" if beside else main
    if isinstance(value, str):
        cut = value if len(value) <= LONGEST else value[:LONGEST] + "..."
        return re.sub(r"(\\sqchar\{\w+\}\{.\})", r"\1\\hspace{0pt}", text(cut))
    return "--" if value is None else f"{value:,}"


def _digits(written: str) -> str:
    return written.replace("−", "$-$")


def _columns(table: Table) -> str:
    """Return the column formats. Long texts wrap, and share the width that the numbers leave."""
    lengths = [
        max((len(value) for value in [title, *(row[at] for row in table.rows)] if isinstance(value, str)), default=0)
        for at, title in enumerate(table.header)
    ]
    wide = {at: min(length, 90) for at, length in enumerate(lengths) if at in table.left_aligned and length > 30}
    room = max(0.92 - 0.12 * (len(lengths) - len(wide)), 0.2)
    kinds = []
    for at, length in enumerate(lengths):
        if at in wide:
            share = min(room * wide[at] / sum(wide.values()), wide[at] / 140)
            kinds.append(rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}")
        elif at in table.left_aligned:
            kinds.append("l")
        else:
            kinds.append(r">{\raggedleft\arraybackslash}p{0.08\linewidth}" if length > 20 else "r")
    return "".join(kinds)


def table_file(table: Table, label: str, warning: str | None) -> str:
    """Write the table as a float if it fits on a page, and otherwise as a `longtable`."""
    caption = rf"\caption{{{text(' '.join(filter(None, [warning, table.caption])))}}}\label{{tab:{label}}}"
    head = rf"\hline {' & '.join(map(_cell, table.header))} \\ \hline"
    rows = [" & ".join(map(_cell, row)) + r" \\" for row in table.rows]
    height = sum(1 + max(len(value) if isinstance(value, str) else 0 for value in row) // 30 for row in table.rows)
    if height > ONE_PAGE:
        opening = [rf"{{\small\begin{{longtable}}{{{_columns(table)}}}", caption + r" \\", head, r"\endfirsthead"]
        lines = [*opening, head, r"\endhead", *rows, r"\hline", r"\end{longtable}}"]
    else:
        opening = [r"\begin{table}[!htbp]\centering\small", caption, rf"\begin{{tabular}}{{{_columns(table)}}}"]
        lines = [*opening, head, *rows, r"\hline", r"\end{tabular}", r"\end{table}"]
    return UNICODE + "\n".join(lines) + "\n"


def document(title: str, chapters: Sequence[Chapter]) -> str:
    """Write a document with every table and figure, from which to choose some for a paper."""
    lines = [PREAMBLE + UNICODE + r"\begin{document}", rf"{{\LARGE {text(title)}\par}}"]
    for chapter in chapters:
        lines.append(rf"\section*{{{text(chapter.title)}}}")
        lines += [text(note) + r"\par" for note in filter(None, [chapter.warning, *chapter.notes])]
        for section in chapter.sections:
            for part in section.parts:
                if isinstance(part, Figure):
                    lines.append(r"\begin{figure}[!htbp]\centering")
                    lines.append(rf"\includegraphics[{FIT}]{{{chapter.name}/figures/{part.name}.pdf}}")
                    lines.append(rf"\caption{{{text(part.caption)}}}\end{{figure}}")
                else:
                    lines.append(rf"\input{{{chapter.name}/tables/{part.name}.tex}}")
            lines.append(r"\clearpage")
    return "\n".join([*lines, r"\end{document}", ""])
