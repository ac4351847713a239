"""Replaying and discarding the bus's dead letters, on the record."""

from collections.abc import Sequence
from dataclasses import dataclass

from mailyard.accounts.audit.log import AuditLog
from mailyard.stores.bus import DeadLetter
from mailyard.stores.bus.dead_letters import DeadLetters


@dataclass(frozen=True, eq=False)
class DeadLetterOffice:
    letters: DeadLetters
    audit: AuditLog

    def chosen(self, ids: Sequence[str] = (), topic: str | None = None) -> list[DeadLetter]:
        """These, or else those of the topic, or else all. The oldest first."""
        if ids:
            return self.letters.find(ids)
        return [one for one in self.letters.waiting() if topic in (None, one.topic)]

    def replay(self, letters: Sequence[DeadLetter]) -> None:
        self.letters.replay(letters)
        self._record("dead_letters.replayed", letters)

    def discard(self, letters: Sequence[DeadLetter]) -> None:
        self.letters.discard(letters)
        self._record("dead_letters.discarded", letters)

    def _record(self, action: str, letters: Sequence[DeadLetter]) -> None:
        if letters:
            topics = ", ".join(sorted({one.topic for one in letters}))
            self.audit.write(None, action, topics, count=len(letters))
