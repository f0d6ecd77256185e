"""Whether draws come from a model's posterior and, if not, which mistake would give them."""

from zipbayes.auditing.auditor import Auditor, audit
from zipbayes.auditing.result import Audit

__all__ = ["Audit", "Auditor", "audit"]
