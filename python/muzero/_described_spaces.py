"""An environment's spaces, in the attributes from which the engine reads them."""

from muzero._spaces import Codec

MAX_NAMED_ACTIONS = 10_000


class DescribedSpaces:
    def __init__(self, codec: Codec, players: int, chance_outcomes: int) -> None:
        self.players = players
        self.alternating = False  # Whether the players are known to take strict turns.
        self.chance_outcomes = chance_outcomes
        self.tensors = [leaf.tensor() for leaf in codec.leaves]
        self.actions = codec.actions
        has_names = not (codec.box or codec.vectors) and codec.actions <= MAX_NAMED_ACTIONS
        named_actions = range(codec.actions) if has_names else range(0)
        self.action_names = [str(codec.decode_action(action)) for action in named_actions]
        self.low, self.high = codec.low.ravel().tolist(), codec.high.ravel().tolist()
        self.factors: list[int] = []
        if vectors := codec.vectors:
            self.low, self.high, self.factors = vectors.low, vectors.high, vectors.factors
        self.tables = codec.tables()
        self.notes = codec.notes
