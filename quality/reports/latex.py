"""People's text as LaTeX that pdflatex can set, with T1 fonts and no further package."""

import re
import unicodedata

LETTERS_THAT_FONTS_LACK = "ĦħĲĳĸĿŀŉŦŧſ"
SETTABLE = {*map(chr, [*range(0x20, 0x7F), *range(0xA1, 0x180)]), *"ȘșȚț–—‘’‚“”„‹›…•†‡‰"} - {
    *LETTERS_THAT_FONTS_LACK
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
COMMANDS = (
    {char: f"\\{char}" for char in "&%$#_{}"}
    # After a line's end or an \item, LaTeX would take these for the start of an argument.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"`": r"\textasciigrave{}", '"': r"\textquotedbl{}", "£": r"\pounds{}", "€": r"\texteuro{}"}
    | {"Ĳ": "IJ", "ĳ": "ij", "™": r"\textsuperscript{TM}"}
    | {"✓": r"$\surd$", "✗": r"$\times$", "−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$", "→": r"$\to$"}
    | {chr(ord("α") + number): f"$\\{name}$" for number, name in enumerate(GREEK.split())}
)
OTHERS = "[^" + re.escape("".join(sorted(SETTABLE | COMMANDS.keys()))) + "]"
# A run of other scripts, with the spaces inside it, or a word.
PIECES = re.compile(rf"(?P<other>{OTHERS}(?: ?{OTHERS}){{0,199}})|(?P<space> )|(?:(?!{OTHERS})[^ ])+")
UNSETTABLE = r"\unicodetext"
# The text itself is the first argument, so that an author with a font for it can define this otherwise.
DEFINITION = rf"\providecommand{{{UNSETTABLE}}}[2]{{#2}}"
LAST_RESORT_BREAK = r"\penalty200{}"
LONGEST_WORD, LETTERS_BETWEEN_BREAKS, CODES_IN_PROSE = 20, 4, 4
# TeX refuses a line of source that is longer than its buffer.
LONGEST_LINE = 2_000


def latex(text: str, *, is_prose: bool = False, longest_word: int = LONGEST_WORD) -> str:
    """Escapes text for one paragraph or cell. A character that pdflatex lacks shows as its code.

    In prose, a long run of those shows as its first few codes. A name keeps all, so that no two look alike.
    """
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    visible = "".join(each for each in spaced if unicodedata.category(each) not in {"Cc", "Cf", "Cs"})
    lines = [""]
    for piece in PIECES.finditer(visible):
        for part in (
            [as_codes(piece[0], is_prose)] if piece["other"] else parts_of_word(piece[0], longest_word)
        ):
            if len(lines[-1]) > LONGEST_LINE and part != " ":
                lines.append("")
            lines[-1] += part
    return "%\n".join(lines)


def parts_of_word(word: str, longest: int) -> list[str]:
    parts = []
    for place, char in enumerate(word):
        before = word[place - 1] if place else ""
        if len(word) > longest and place and (not place % LETTERS_BETWEEN_BREAKS or before in "_/-"):
            parts.append(LAST_RESORT_BREAK)
        elif char == before and char in "-,'<>":  # TeX would join the two into another character.
            parts.append("{}")
        parts.append(COMMANDS.get(char, char))
    return parts


def as_codes(text: str, is_prose: bool) -> str:
    codes = [f"{{[}}U+{ord(each):04X}{{]}}" for each in text if each != " "]
    if is_prose and len(codes) > CODES_IN_PROSE:
        codes = [*codes[:2], f"{{[}}{len(codes) - 2} more{{]}}"]
    return UNSETTABLE + "{" + text + "}{" + r"\allowbreak{}".join(codes) + "}"


def self_contained(source: str) -> str:
    """Puts the definition that the source needs before it."""
    return f"{DEFINITION}\n{source}" if f"{UNSETTABLE}{{" in source else source


def printed_length(text: str) -> int:
    """About how many characters a name takes up once it is set."""
    return len(text) + len("U+0000]") * len(re.findall(OTHERS, text))
