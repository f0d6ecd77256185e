"""One entry of `theta`, and the names that users may give it."""

from dataclasses import dataclass
from functools import cached_property

from zipbayes.data.spelling import normalize_name
from zipbayes.families import GREEK, Parameter

_SPELLED = str.maketrans({letter: name for name, letter in GREEK.items()})


@dataclass(frozen=True)
class Unknown:
    parameter: Parameter
    components: tuple[int, ...]  # those that read it, from 0
    label: str = ""  # its component's number or class, where its name needs one
    reported: bool = True  # false for a second weight that is just 1 − w

    @cached_property
    def name(self) -> str:
        return self._named(self.label, self.parameter.columns)

    def answers_to(self, name: str) -> bool:
        """Without a label, a name means every component's; without columns, every column's."""
        typed = normalize_name(name)
        return typed in self._aliases or typed.translate(_SPELLED) in self._aliases

    @cached_property
    def _aliases(self) -> set[str]:
        columns, labels = self.parameter.columns, {"", self.label}
        if len(self.components) == 1 and not self.label and not columns:
            labels.add(str(self.components[0] + 1))
        names = {
            self._named(label, order) for label in labels for order in (columns, columns[::-1])
        }
        return {normalize_name(name) for name in (*names, self.parameter.name)}

    def _named(self, label: str, columns: tuple[str, ...]) -> str:
        index = ",".join(filter(None, [label, *columns]))
        return f"{self.parameter.name}[{index}]" if index else self.parameter.name
