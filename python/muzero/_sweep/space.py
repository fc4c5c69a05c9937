"""The settings that a sweep varies, as --over gives them."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from muzero._engine import InputError, given_settings
from muzero._sweep.state import Point, Request

DEFAULT_OVER = (
    "optimizer.learning_rate=3e-4..1e-2",
    "search.simulations=4..32",
    "train.discount=0.97,0.99,0.997",
    "train.td_lambda=0.5..1",
)
# A range is searched on a logarithmic scale if the ratio of its ends is at least this.
LEAST_LOGARITHMIC_RATIO = 8
# Text in quotes, or any one character.
TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


def _split_choices(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and quotes."""
    choices, depth = [""], 0
    for token in TOKEN.findall(text):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth == 0:
            choices.append("")
        else:
            choices[-1] += token
    return list(dict.fromkeys(choice.strip() for choice in choices))


def _bounds(text: str) -> tuple[float, float] | None:
    try:
        low, high = map(float, text.split(".."))
    except ValueError:
        return None
    return low, high


class Space:
    def __init__(self, request: Request) -> None:
        """Checks every choice and both ends of every range, before any trial runs."""
        self._request = request
        self.distributions: dict[str, BaseDistribution] = {}
        self.settings_at({})
        fixed = [assignment.partition("=")[0].strip() for assignment in request.assignments]
        defaults = [over for over in DEFAULT_OVER if over.partition("=")[0] not in fixed]
        for over in request.over or defaults:
            key, _, values = (part.strip() for part in over.partition("="))
            if not values:
                raise InputError(f"--over takes KEY=A,B,C or KEY=LOW..HIGH, and got '{over}'")
            if key in ("train.seed", "train.threads"):
                raise InputError(f"--over cannot vary {key}: use --seeds or --threads")
            if key in self.distributions or key in fixed:
                raise InputError(f"{key} is given twice, by --over or --set")
            try:
                self.distributions[key] = self._distribution(key, values)
            except InputError as error:
                raise InputError(str(error).replace("--set", "--over", 1)) from None
        if not self.distributions:
            raise InputError("there is nothing to vary: name a setting with --over")

    def _distribution(self, key: str, values: str) -> BaseDistribution:
        if (bounds := _bounds(values)) is None:
            choices = _split_choices(values)
            if "" in choices:
                raise InputError(f"--over {key}: one of '{values}' is empty")
            for choice in choices:
                self.settings_at({key: choice})
            return CategoricalDistribution(choices)
        low, high = bounds
        if not -math.inf < low < high < math.inf:
            raise InputError(f"--over {key}: a range runs from a lower number to a higher one")
        for end in bounds:
            self.settings_at({key: end})
        is_logarithmic = low > 0 and high >= LEAST_LOGARITHMIC_RATIO * low
        if self._takes_only_whole_numbers(key, values, low):
            return IntDistribution(int(low), int(high), log=is_logarithmic)
        return FloatDistribution(low, high, log=is_logarithmic)

    def _takes_only_whole_numbers(self, key: str, values: str, low: float) -> bool:
        if key.startswith("env.args."):
            return re.fullmatch(r"[-+\d_]+\.\.[-+\d_]+", values) is not None
        try:
            self.settings_at({key: math.nextafter(low, math.inf) if low else 1e-6})
        except InputError:
            return True
        return False

    def settings_at(self, point: Point) -> dict[str, Any]:
        """The point's values as the engine reads them. It raises for one that it refuses."""
        request = self._request
        text = given_settings(request.target, request.env, request.assignments + assignments(point))
        every = tomllib.loads(text)
        settings = {}
        for key in point:
            settings[key] = every
            for part in key.split("."):
                settings[key] = settings[key][part]
        return settings

    def _choices(self) -> list[Any] | None:
        every = self.distributions.values()
        lists = [each.choices for each in every if isinstance(each, CategoricalDistribution)]
        return lists if len(lists) == len(every) else None

    def grid_size(self) -> int | None:
        """None if any setting has a range."""
        choices = self._choices()
        return None if choices is None else math.prod(map(len, choices))

    def grid(self) -> Iterator[Point]:
        for values in itertools.product(*self._choices() or [()]):
            yield dict(zip(self.distributions, values, strict=True))


def assignments(point: Point) -> list[str]:
    return [f"{key}={value}" for key, value in point.items()]
