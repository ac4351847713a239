"""A copy from its start to its end, and the way back. `stores.copies` bars both sides meanwhile."""

from collections.abc import Callable, Sequence

from msgspec import Struct, json

from mailyard.errors import Conflict, Unavailable
from mailyard.growth.plan import moving, plan
from mailyard.growth.sides import require_stopped
from mailyard.growth.steps import Count, Cursor, Step
from mailyard.growth.tables import tables_of
from mailyard.ids import new_id
from mailyard.stores.copies import KEEPERS, Copies, Copy, Stage
from mailyard.yard import Yard

Watcher = Callable[[Step, int, int], None]
"""Hears how many of a step's things are copied, and how many there are."""


class _Place(Struct, array_like=True):
    cursor: Cursor = ()
    things: int = 0
    finished: bool = False


class Copying:
    def __init__(self, source: Yard, target: Yard) -> None:
        self._source, self._target = source, target
        self._old, self._new = Copies(source.stores.database), Copies(target.stores.database)
        self._shares_database = "database" not in moving(source.settings, target.settings)

    def run(self, watch: Watcher) -> list[Count] | None:
        """The target may be served if every count agrees. None if it has been served already."""
        self._target.stores.refuse_if_newer()
        for server in self._target.stores.servers.values():
            server.migrate()
        steps = plan(self._source, self._target)
        copy = self._begun()
        if copy and copy.stage is Stage.IN_USE:
            return None
        copy = copy or self._begin(steps)
        self._new.move(copy.id, Stage.FILLING)
        places = json.decode(copy.progress, type=dict[str, _Place])
        for step in steps:
            place = places.setdefault(step.title, _Place())
            if not place.finished and (total := step.in_source()):
                for cursor, things in step.copy(place.cursor):
                    place.cursor, place.things = cursor, min(total, place.things + things)
                    self._new.note(copy.id, json.encode(places))
                    watch(step, place.things, total)
                place.finished = True
        counts = [Count(step.store, step.name, step.in_source(), step.in_target()) for step in steps]
        # The next run goes over a store that differs again, and fills in what is missing.
        differing = {count.store for count in counts if not count.agrees}
        sound = {step.title: places[step.title] for step in steps if step.store not in differing}
        self._new.note(copy.id, json.encode(sound))
        if not differing:
            require_stopped("source", self._source)  # One that had only just started was not heard before.
            self._new.move(copy.id, Stage.WHOLE)
        return counts

    def undo(self, *, force: bool) -> None:
        """Let the source be served again, and the target never."""
        copy = self._old.latest()
        if not copy or not copy.bar(self._source.stores.servers):
            raise Conflict("The source can be served as it is. There is no copy to undo.")
        try:
            self._give_up(copy, force=force)
        except Unavailable:
            if not force:
                raise
        if not self._shares_database:
            self._old.remove(copy.id)
            return
        with self._source.stores.database.write() as connection:
            self._old.add(connection, Copy(new_id("cpy"), Stage.RETURNED, _keepers(self._source)))

    def _give_up(self, copy: Copy, *, force: bool) -> None:
        self._target.stores.servers["database"].migrate()
        there = self._new.latest()
        if not there or there.id != copy.id:
            if force:
                return
            raise Conflict("These settings do not name the copy's target. If that is gone, add --force.")
        require_stopped("target", self._target)
        if there.stage is Stage.IN_USE and not force:
            raise Conflict(
                "The target has been used since the copy. The source would send again what was sent there, "
                "and lacks its new mail and opt-outs. To go back all the same, add --force."
            )
        self._new.move(copy.id, Stage.GIVEN_UP)

    def _begun(self) -> Copy | None:
        """The target's record of a copy between these two."""
        here, there = self._old.latest(), self._new.latest()
        if not here or not (bar := here.bar(self._source.stores.servers)):
            return None
        if not there or there.id != here.id:
            elsewhere = Conflict("The source is being copied to another target, or has been.")
            raise elsewhere if here.stage is Stage.LEFT else bar
        if there.stage is Stage.GIVEN_UP:
            raise Conflict("The copy was being undone. Run this again with --undo.")
        if set(there.servers) != _keepers(self._target):
            names = ", ".join(there.servers) or "none"
            raise Conflict(f"The copy was begun with other servers ({names}). Use the same settings.")
        return there

    def _begin(self, steps: Sequence[Step]) -> Copy:
        require_stopped("source", self._source)
        require_stopped("target", self._target)
        self._require_empty(steps)
        copy, database = (
            Copy(new_id("cpy"), Stage.FILLING, _keepers(self._target)),
            self._target.stores.database,
        )
        with database.write() as connection:
            if not self._shares_database:  # A start with no workspace leaves keys of its own.
                for table in reversed(tables_of("database")):
                    connection.execute(table.delete())
            self._new.add(connection, copy)
        if not self._shares_database:
            with self._source.stores.database.write() as connection:
                self._old.add(connection, Copy(copy.id, Stage.LEFT))
        return copy

    def _require_empty(self, steps: Sequence[Step]) -> None:
        if (other := self._new.latest()) and other.stage is Stage.FILLING and json.decode(other.progress):
            raise Conflict("Another install is being copied to the target. Give this copy empty stores.")
        for step in steps:
            if step.store == "search" or (step.store == "database" and step.name not in ("tenants", "users")):
                continue
            if found := step.in_target():
                raise Conflict(
                    f"The target holds another install ({step.title}: {found:,}). Give the copy empty stores."
                )


def _keepers(yard: Yard) -> frozenset[str]:
    return KEEPERS.intersection(yard.stores.servers)
