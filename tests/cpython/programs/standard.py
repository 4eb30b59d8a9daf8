# Prints the repr of values of the standard library, then waits to be read.
import collections
import datetime
import fractions
import json
import pathlib
import sys

Point = collections.namedtuple("Point", "x y")


class Stamp(datetime.datetime):
    def __repr__(self):
        return "mine"


def paths():
    parts = [(), ("/",), ("a", "b.txt"), ("a//./b/", "..", "é"), ("a", "/b"), ("//x", "it's")]
    return [pathlib.Path(*each) for each in parts] + [pathlib.PurePath("a") / "b" / ""]


def show():
    utc, east = datetime.timezone.utc, datetime.timezone(datetime.timedelta(hours=2), "east")
    dates = [datetime.date(2020, 2, 29), datetime.date.max]
    moments = [datetime.datetime(2020, 1, 2, *rest) for rest in [(), (3, 4, 5), (0, 0, 0, 70000)]]
    zoned = [datetime.datetime(1, 1, 1, tzinfo=utc), datetime.datetime(9, 9, 9, fold=1)]
    times = [datetime.time(), datetime.time(1, 2, 3, 4, east, fold=1)]
    spans = [datetime.timedelta(0), datetime.timedelta(-1, 5), datetime.timedelta(0, 0, 7)]
    queue = collections.deque(range(200), 150)
    queue.rotate(7)
    queues = [collections.deque(), collections.deque("ab")]
    queues[1].append(queues[1])
    points, ratio = [Point(1, [2])], fractions.Fraction(-2, 6)
    places, own_repr = paths(), Stamp(2020, 1, 2)
    # The repr of a path fills in what pathlib had put off, so it is taken of equal ones.
    said = {**locals(), "places": paths()}
    print(json.dumps({k: repr(v) for k, v in said.items() if k != "own_repr"}), flush=True)
    del said
    sys.stdin.readline()


show()
