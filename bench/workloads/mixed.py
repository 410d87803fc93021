# SPDX-License-Identifier: MIT
"""Calls, objects, dictionaries and strings, for as many rounds as the argument says."""
import sys


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def moved(self, step):
        return Point(self.y + step, self.x * 0.5)


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def words(seed):
    for _ in range(4000):
        seed = (seed * 1103515245 + 12345) % 2147483648
        yield f"w{seed % 1500:x}"


def one_round(seed):
    counts, point = {}, Point(0.0, 1.0)
    for word in words(seed):
        counts[word] = counts.get(word, 0) + 1
        point = point.moved(len(word))
    ranked = sorted(counts, key=lambda word: (counts[word], word))
    return fib(21) + int(point.x) + " ".join(ranked).upper().count("A")


print(sum(one_round(seed) for seed in range(int(sys.argv[1]))))
