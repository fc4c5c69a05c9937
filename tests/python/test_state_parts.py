"""Positions are told apart, and hidden values are found, however a game stores its state."""

import array
import copy
import enum
import random
import threading
from collections import Counter, deque
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from muzero._state_parts import differences, fingerprint, with_part


@dataclass(frozen=True, slots=True)
class Slotted:
    value: int


class Piece:
    def __init__(self, colour):
        self.colour = colour


class Knight:
    pass


class Pawn:
    pass


class Hand(list):
    pass


Mark = enum.Enum("Mark", "X O")
PIECES = [Piece("white"), Piece("black")]


def linked(number):
    state = {"number": number}
    state["next"] = {"back": state}
    return state


def hand(number):
    cards = Hand([1, 2])
    cards.trumps = number
    return cards


STATES = {
    "slots": Slotted,
    "shared objects": lambda n: [*PIECES, PIECES[n]],
    "enumerations": lambda n: [Mark.X, Mark.O, list(Mark)[n]],
    "classes": lambda n: [Knight, Pawn][n],
    "empty objects": lambda n: [Knight, Pawn][n](),
    "objects in a set": lambda n: {Slotted(n)},
    "objects as keys": lambda n: {Slotted(n): 1},
    "a cycle": linked,
    "a list with attributes": hand,
    "bytearray": lambda n: bytearray([n]),
    "array": lambda n: array.array("i", [n]),
    "deque": lambda n: deque([n]),
    "counter": lambda n: Counter(a=n),
    "fraction": lambda n: Fraction(n, 3),
    "complex": lambda n: complex(0, n),
    "shape": lambda n: np.zeros([(2, 3), (3, 2)][n]),
}


@pytest.mark.parametrize("make", STATES.values(), ids=STATES)
def test_a_fingerprint_is_shared_by_copies_and_by_no_other_position(make):
    assert fingerprint(make(0)) == fingerprint(copy.deepcopy(make(0)))
    assert fingerprint(make(0)) != fingerprint(make(1))


def test_a_fingerprint_leaves_out_seeds_and_generators():
    one, other = Piece("white"), Piece("white")
    one.seed, one.random = 1, np.random.default_rng(1)
    other.seed, other.random = 2, np.random.default_rng(2)
    assert fingerprint(one) == fingerprint(other)


def test_states_that_cannot_be_looked_into_are_never_taken_for_alike():
    assert fingerprint([threading.Lock()]) != fingerprint([threading.Lock()])


def test_a_difference_in_a_slot_is_found_and_can_be_copied():
    one, other = {"card": Slotted(1)}, {"card": Slotted(2)}
    [(path, value)] = differences(one, other, random.Random(0))
    assert (path, value) == (("card", "value"), 2)
    assert with_part(one, path, value) == other
