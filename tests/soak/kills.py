"""Who is killed when. A kill resets a process's memory, so each is also spared for a long stretch."""

import random

WHOLE = "the whole server"
PROCESSES = (
    "web",
    "mx",
    "submission,imap,pop3",
    "ingest,outbox",
    "scheduler,fanout,reconciler",
    "jobs,feedback",
    "dispatcher,router",
    "dispatcher",
)
_STORM = 0.25
"""The share of the run in which anything may die. Then each half of the processes is spared in turn."""
_SECONDS_APART = (5, 30)


def schedule(seed, seconds):
    """Pairs of a time and a victim, in order."""
    chance = random.Random(seed)
    order = chance.sample(PROCESSES, len(PROCESSES))
    acts = [
        (_STORM, [*PROCESSES, *[WHOLE] * 4]),
        ((1 + _STORM) / 2, order[::2]),
        (1, order[1::2]),
    ]
    kills, at = [], chance.uniform(*_SECONDS_APART)
    for share, victims in acts:
        deck = []
        while at < share * seconds:
            deck = deck or chance.sample(victims, len(victims))
            kills.append((at, deck.pop()))
            at += chance.uniform(*_SECONDS_APART)
    return kills
