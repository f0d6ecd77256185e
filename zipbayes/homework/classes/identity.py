"""Who sent each row of an export. One student's row must never replace another's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace

from zipbayes.display import listing
from zipbayes.errors import InputError
from zipbayes.files.names import is_named, mentions
from zipbayes.homework.classes import attempts
from zipbayes.homework.classes.headings import is_extra, locate

# Headings, best first.
SIS_IDS = ("sis user id", "sis id")
IDS = ("student id", "student number", "id", "id number", *SIS_IDS, "sid")
EMAILS = ("email", "email address", "username", "sis login id")
NAMES = ("student", "name", "full name", "student name", "your name")
FIRST_NAMES, LAST_NAMES = ("first name", "given name"), ("last name", "surname", "family name")
SECTIONS = ("section", "sections", "group", "groups", "class", "team")
NOT_STUDENTS = (*SECTIONS, "response", "submission", "attempt", "quiz", "course")  # have ids too
CONTACTS = ("name", "email", "section")  # the fields that are shown beside an id
NOBODY = {"-", "?", "anonymous", "n/a", "na", "none"}  # what stands in for an empty cell


@dataclass(frozen=True)
class Identity:
    id: str = ""
    email: str = ""  # or the name of their account
    name: str = ""
    section: str = ""
    canvas_id: str = ""  # Canvas's own number for the student
    sis_id: str = ""  # the school's, as gradebooks know it

    @property
    def label(self) -> str:
        return self.id or self.email or self.name


class IdentityColumns:
    """Which columns give each field of an `Identity`. A name may take two."""

    def __init__(
        self, header: Sequence[str], rows: list[list[str]], taken: Collection[int], id_: str | None
    ) -> None:
        self.header = header
        self._free = [
            at
            for at, heading in enumerate(header)
            if at not in taken and not is_extra(heading)
            if not rows or any(_filled(row[at]) for row in rows)
        ]
        is_canvas = any(is_named(heading, ["section id", *SIS_IDS]) for heading in header)
        is_microsoft = all(self._named([name]) for name in ("start time", "completion time"))
        if is_microsoft:  # its ID counts the responses
            self._free = [at for at in self._free if at not in self._named(["id"])]
        ids = self._named(IDS) or self._hinted("id")
        self.columns = {
            "id": [locate(header, id_)] if id_ else ids,
            "email": self._named(EMAILS) or self._hinted("email", "e mail"),
            "name": self._named(NAMES) or self._named(FIRST_NAMES) + self._named(LAST_NAMES),
            "section": self._named(SECTIONS),
            "canvas_id": self._named(["id"]) if is_canvas else [],
            "sis_id": self._named(SIS_IDS) if is_canvas else ids,
        }
        if self.is_anonymous and not (is_canvas or is_microsoft):
            self.columns["id"] = self._only_other()
        if not is_canvas and not ids and self.columns["id"] not in map(self.columns.get, CONTACTS):
            self.columns["sis_id"] = self.columns["id"]

    @property
    def labels(self) -> list[int]:
        return self.columns["id"] or self.columns["email"] or self.columns["name"]

    @property
    def is_anonymous(self) -> bool:
        return not self.labels

    def read(self, cells: list[str]) -> Identity:
        parts = {name: (_filled(cells[at]) for at in own) for name, own in self.columns.items()}
        return Identity(**{name: " ".join(filter(None, own)) for name, own in parts.items()})

    def _named(self, names: Iterable[str]) -> list[int]:
        return [at for name in names for at in self._free if is_named(self.header[at], [name])][:1]

    def _hinted(self, *words: str) -> list[int]:
        free = (at for at in self._free if not mentions(self.header[at], NOT_STUDENTS))
        return [at for at in free if mentions(self.header[at], words)][:1]

    def _only_other(self) -> list[int]:
        known = (*NOT_STUDENTS, *attempts.HEADINGS)
        others = [
            at for at in self._free if self.header[at] and not mentions(self.header[at], known)
        ]
        if len(others) != 1:
            raise InputError(
                "No column is headed like a student's id or email. Add --id COLUMN, with a heading "
                "or a position; or add a column headed id."
            )
        return others


def _filled(cell: str) -> str:
    return "" if cell.casefold() in NOBODY else cell


def same_students(senders: Sequence[Identity], trust_ids: bool) -> list[list[int]]:
    """The positions of each student's rows.

    A service records the email at sign-in, while an id is often typed. So the email decides,
    unless the user chose the ids. Without an email, one id under two names is two students.
    """
    emails, ids, names = defaultdict(set), defaultdict(set), defaultdict(set)
    for who in senders:
        if who.id and who.email:
            emails[who.id].add(who.email.casefold())
            ids[who.email.casefold()].add(who.id)
        if who.id and who.name:
            names[who.id].add(_name_key(who.name))

    def key(who: Identity) -> Hashable:
        email = who.email.casefold() or _only(emails[who.id])
        name = _name_key(who.name) or _only(names[who.id])
        if trust_ids and (id_ := who.id or _only(ids[email])):
            return "id", id_
        if email:  # two who share a computer may share its account
            return "email", email, name if len(ids[email]) > 1 else ""
        if who.id:
            return "id", who.id, name
        return ("name", name, who.section) if name else None

    groups = defaultdict(list)
    for position, who in enumerate(senders):
        groups[key(who) or position].append(position)
    return list(groups.values())


def _only(values: set[str]) -> str:
    return next(iter(values)) if len(values) == 1 else ""


def _name_key(name: str) -> str:
    return " ".join(sorted(name.casefold().replace(",", " ").split()))


def combined(students: Sequence[Sequence[Identity]]) -> tuple[list[Identity], list[str]]:
    """Each student's identity, from all their rows, and the doubts that remain."""
    claims = Counter(id_ for own in students for id_ in {who.id for who in own})
    identities, doubts = [], []
    for own in students:
        given = {
            f.name: [v for who in own if (v := getattr(who, f.name))] for f in fields(Identity)
        }
        identity = Identity(**{name: values[-1] for name, values in given.items() if values})
        unshared = [id_ for id_ in given["id"] if claims[id_] == 1]
        if unshared:  # an id that nobody else gave is likelier to be their own
            sender = next(who for who in reversed(own) if who.id == unshared[-1])
            identity = replace(identity, id=sender.id, sis_id=sender.sis_id or identity.sis_id)
        identities.append(identity)
        emails = [email.casefold() for email in given["email"]]
        for values, owner in ((given["id"], identity.email), (emails, identity.id)):
            if len(distinct := dict.fromkeys(values)) > 1:
                doubts.append(
                    f"The rows of {owner} under {listing(distinct)} count as one student's."
                )
    for id_ in sorted(shared(who.id for who in identities)):
        holders = [who.email or who.name or "another" for who in identities if who.id == id_]
        doubts.append(
            f"The id {id_} was given by {listing(holders)}, who are graded apart. Correct it or, "
            "if they are one student, name the column of ids with --id."
        )
    return identities, doubts


def shared(values: Iterable[str]) -> set[str]:
    """Those that occur more than once."""
    return {value for value, count in Counter(values).items() if value and count > 1}
