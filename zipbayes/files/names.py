"""The names of answers as people type them: λ, w_hat, mu.1, or a whole question."""

import re
import unicodedata
from collections.abc import Iterable

_SYMBOLS = {"λ": "lambda", "μ": "mu", "σ": "sigma", "τ": "tau", "ω": "w"}
_SPELLED = str.maketrans({symbol: f" {word} " for symbol, word in _SYMBOLS.items()})
_SYNONYMS = {"lam": "lambda", "lamda": "lambda", "lambd": "lambda", "omega": "w"}
_DECORATIONS = {"hat", "widehat", "mle", "est", "estimate"}


def words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text).casefold().translate(_SPELLED)
    bare = "".join(c for c in letters if not unicodedata.combining(c))
    found = re.findall(r"[^\W\d_]+|\d+", bare)
    return [_SYNONYMS.get(word, word) for word in found if word not in _DECORATIONS]


def canonical(name: str) -> str:
    """Equal for all the spellings of one name."""
    return "".join(word.removesuffix("hat") for word in words(name))


def is_named(text: str, names: Iterable[str]) -> bool:
    return canonical(text) in map(canonical, names)


def mentions(sentence: str, names: Iterable[str]) -> bool:
    return last_mention(sentence, names) >= 0


def last_mention(sentence: str, names: Iterable[str]) -> int:
    """The position of the last word that is part of a name, or -1 if no whole name is there.

    A name's words may come in any order, but an index must follow its parameter directly.
    """
    said = words(re.sub(r"\bw/", "", sentence))  # "w/" is "with"
    positions = [-1]
    for wanted in map(words, names):
        if any(word.isdigit() for word in wanted):
            positions += [at for at in range(len(said)) if said[at : at + len(wanted)] == wanted]
        elif set(wanted) <= set(said):
            positions += [at for at, word in enumerate(said) if word in wanted]
    return max(positions)
