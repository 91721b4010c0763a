"""Times the libraries in turns, so that a slow moment of the machine hits all of them."""

import gc
import statistics
import timeit
from typing import NamedTuple

from answers import plain

TURN_SECONDS = 0.004
rounds = 21  # `run.py --rounds` sets this.


class Case(NamedTuple):
    """One operation on one input: its place in a table, and each library's seconds a call."""

    row: str
    column: str
    times: dict[str, float]

    @property
    def other(self):
        """The fastest library besides nest."""
        return min((name for name in self.times if not name.startswith("nest")), key=self.times.get)

    @property
    def speedup(self):
        return self.times[self.other] / self.times["nest"]


def race(contestants, most_rounds=None):
    """Return the median seconds a call for each of {name: (statement, its variables)}."""
    gc.collect(1)
    gc.freeze()  # Collections stay on, but skip the frameworks' millions of objects.
    timers = {}
    for name, (statement, variables) in contestants.items():
        timer = timeit.Timer(statement, "gc.enable()", globals={**variables, "gc": gc})
        timer.timeit(1)
        calls = 1
        while (seconds := timer.timeit(calls)) < TURN_SECONDS / 10:
            calls *= 10
        timers[name] = timer, max(1, round(calls * TURN_SECONDS / seconds))
    times = {name: [] for name in timers}
    for _ in range(min(rounds, most_rounds or rounds)):
        for name, (timer, calls) in timers.items():
            times[name].append(timer.timeit(calls) / calls)
    gc.unfreeze()
    return {name: statistics.median(each) for name, each in times.items()}


def check_and_race(contestants, answer=plain):
    """Like `race`, once `answer` of each result is seen to be the same as of nest's."""
    answers = {name: answer(eval(*entry)) for name, entry in contestants.items()}
    for name, found in answers.items():
        assert found == answers["nest"], f"nest and {name} disagree on {contestants['nest'][0]}"
    return race(contestants)


def cases(tasks, inputs):
    """Time each of {row: {library: statement}} on each of {column: variables}.

    A task's "answer", if it has one, stands in for `plain` when the results are compared.
    """
    for row, task in tasks.items():
        for column, variables in inputs.items():
            entries = {name: (code, variables) for name, code in task.items() if name != "answer"}
            yield Case(row, column, check_and_race(entries, task.get("answer", plain)))
