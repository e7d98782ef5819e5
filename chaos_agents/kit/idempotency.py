"""Makes each write happen once, under concurrency and across a crash."""

import time
from collections.abc import Callable
from typing import Any

from chaos_agents.kit.calling import annotation_of, settled
from chaos_agents.kit.effects import Effects, Key, digest
from chaos_agents.kit.errors import InDoubt
from chaos_agents.kit.fingerprints import Fingerprint
from chaos_agents.kit.refusal import Sending
from chaos_agents.kit.shapes import shape_of
from chaos_agents.kit.values import Stored, Unrestorable


class Idempotency(Effects):
    """Makes writes once outside a hardened agent. Inside one, `tool` does this."""

    async def once(
        self,
        key: Key,
        write: Callable[[], object],
        *,
        arguments: object = None,
        look_up: Callable[[], object] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Runs `write`, or gives what it gave before. Waits while another caller is at it.

        After a crash or an unclear error, `look_up` gives the write's result, or None if it did not happen.
        `repeatable` says that the upstream honours the key. With neither, it raises InDoubt.
        """
        fingerprint = Fingerprint.of(key.task, {"arguments": arguments}, digest(arguments))
        shape = shape_of(annotation_of(write))
        claim = await self.begin(key, fingerprint, repeatable=repeatable or look_up is not None, shape=shape)
        if isinstance(claim, Stored):
            return result_of(key, claim, annotation_of(write))
        sending = Sending()
        try:
            result = None
            if claim == "doubtful" and look_up:
                result = await settled(look_up())
            elif claim == "doubtful" and not repeatable:
                raise InDoubt(f"{key.operation} may already have happened")
            if result is None:
                result = await sending.watch(settled(write()))
        except BaseException as error:
            self.abandon(key, claim == "doubtful" or not sending.was_refused(error))
            raise
        self.finish(key, result)
        return result

    def forget(self, older_than_seconds: float) -> None:
        """Drops the keys of finished writes. Keep them for longer than any task may be sent again."""
        self._rows(
            """DELETE FROM effects WHERE result NOTNULL AND at < ?
            AND task NOT IN (SELECT id FROM tasks WHERE status != 'success')""",
            time.time() - older_than_seconds,
        )


def result_of(key: Key, stored: Stored, annotation: Any) -> Any:
    try:
        return stored.restored(annotation)
    except Unrestorable as error:
        raise InDoubt(f"{key.operation} was made, and its result cannot be given again: {error}") from error
