"""Checking answers to assignments, and naming the mistakes that would produce the wrong ones."""

from zipbayes.homework.assignments.assignment import Assignment
from zipbayes.homework.assignments.file import builtin_assignments, load_assignment
from zipbayes.homework.classes.grading import grade
from zipbayes.homework.classes.result import Grades
from zipbayes.homework.marking.checking import check
from zipbayes.homework.marking.result import Check

__all__ = [
    "Assignment",
    "Check",
    "Grades",
    "builtin_assignments",
    "check",
    "grade",
    "load_assignment",
]
