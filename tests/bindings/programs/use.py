# The same calls through every binding. Each builds a module named `bound`.
import bound


def callback(number):
    return number + 1  # @callback


def functions():
    scaled = bound.scale(7)  # @call_scale
    applied = bound.apply(callback, scaled)  # @call_apply
    return applied  # @after_apply


def objects():
    counter = bound.Counter(2)  # @call_construct
    total = counter + 5  # @call_add
    left = counter.left  # @call_property
    item = next(counter)  # @call_iterate
    return total, left, item  # @done


assert functions() == 44
assert not hasattr(bound, "Counter") or objects() == (7, 2, 2)
