def scale(int number):
    label = "scaled" + str(number)  # @scale
    cdef int factor = 3
    return times(number, factor)  # @times_call


cdef int times(int number, int factor):
    return number * factor  # @times


def apply(callback, number):
    result = callback(number)  # @apply
    return result * 2  # @applied


cdef class Counter:
    cdef int remaining

    def __init__(self, int start):
        self.remaining = start  # @construct

    def __add__(self, int other):
        return self.remaining + other  # @add

    @property
    def left(self):
        return self.remaining  # @property

    def __next__(self):
        self.remaining -= 1  # @iterate
        return self.remaining + 1
