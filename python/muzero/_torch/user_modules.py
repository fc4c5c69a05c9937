"""The engine's UserModules interface (src/model/user_modules.h): finds the shapes and the tensors
of the user's modules. It works on copies, and never changes the originals."""

import copy
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from muzero._engine import InputError
from muzero._spaces import Codec
from muzero._torch.description import InputLayout, Shape
from muzero._torch.operations import shaped
from muzero._torch.user_layers import ModuleCopies, Signature
from muzero._torch.weights import Floats, to_host

FUNCTIONS = ("representation", "dynamics", "prediction")
# An unusual number, so that no other axis is taken for the batch.
TRIAL_ROWS = 7
LARGEST_EXACT_INTEGER = 2**24
MOST_WIDTHS_TO_TRY = 16
# Muon suits the weights of these, and not tables such as embeddings.
MATRIX_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.MultiheadAttention)
WANTED_OUTPUTS = {
    "representation": "the latent state",
    "dynamics": "the next latent state alone, since muzero adds the reward's head",
    "prediction": "features, since muzero adds the policy's and the value's heads",
}


class ModuleTensor(NamedTuple):
    name: str
    shape: list[int]
    kind: str


class ModuleDescription(NamedTuple):
    output: tuple[int, ...]  # without the batch
    tensors: list[ModuleTensor]


def shape_text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {shape_text(x)}" for key, x in value.items()) + "}"
    return "(" + ", ".join(["batch", *map(str, value.shape[1:])]) + ")"


def run_once(function: str, module: nn.Module, arguments: tuple[object, ...]) -> Tensor:
    call = f"networks['{function}'], called with {' and '.join(map(shape_text, arguments))}"
    if function == "dynamics":
        call += " (the latent state, and the action as one-hot or continuous floats)"
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            # This also fixes the first weights of lazy modules.
            torch.default_generator.manual_seed(0)
            output = module(*arguments)
    except Exception as error:
        raise InputError(f"{call}, raised {type(error).__name__}: {error}") from error
    if not isinstance(output, Tensor) or not output.is_floating_point():
        kind = output.dtype if isinstance(output, Tensor) else f"a {type(output).__name__}"
        raise InputError(
            f"{call}, returned {kind}. It must return one tensor of floats: "
            f"{WANTED_OUTPUTS[function]}"
        )
    if output.dim() < 2 or len(output) != TRIAL_ROWS or output.numel() == 0:
        raise InputError(
            f"{call}, returned the shape {tuple(output.shape)} for a batch of {TRIAL_ROWS}. It must"
            " have the batch first, and at least one more axis"
        )
    return output


def output_shape(
    function: str, module: nn.Module, signature: Signature, inputs: list[Shape]
) -> tuple[int, ...]:
    """The shape of one output row. It runs two batches to check that rows do not mix."""
    random = torch.Generator().manual_seed(0)
    rows = [
        torch.rand(2 * TRIAL_ROWS - 1, shape.size, generator=random, dtype=torch.float32)
        for shape in inputs
    ]
    first_rows = []
    for chosen in (list(range(TRIAL_ROWS)), [0, *range(TRIAL_ROWS, 2 * TRIAL_ROWS - 1)]):
        values = [shaped(x[chosen], shape) for x, shape in zip(rows, inputs, strict=True)]
        first_rows.append(run_once(function, module, signature.arguments(function, values))[0])
    if not torch.allclose(first_rows[0], first_rows[1], rtol=1e-3, atol=1e-5, equal_nan=True):
        raise InputError(
            f"networks['{function}'] mixes the rows of a batch: one row's output changes with the"
            " others. Attention and recurrent layers need batch_first=True"
        )
    return tuple(first_rows[0].shape)


def kind_of(module: nn.Module, name: str, tensor: Tensor) -> str | None:
    """A tensor's TensorKind, or None if it is not stored, as with a mask of infinities."""
    if isinstance(tensor, nn.UninitializedParameter | nn.UninitializedBuffer):
        raise InputError(f"{name} of your module is lazy, and no forward pass reaches it")
    if tensor.is_complex():
        raise InputError(f"{name} of your module is complex, and weights must be real")
    if tensor.numel() == 0:
        return None
    if tensor.requires_grad:
        owner = module.get_submodule(name.rpartition(".")[0])
        return "matrix" if isinstance(owner, MATRIX_LAYERS) and tensor.dim() > 1 else "parameter"
    values = tensor.float()
    fits = values.isfinite() if tensor.is_floating_point() else values.abs() < LARGEST_EXACT_INTEGER
    return "buffer" if fits.all() else None


class UserModules:
    def __init__(self, networks: Mapping[str, nn.Module]) -> None:
        for function, module in networks.items():
            if function not in FUNCTIONS:
                raise InputError(
                    f"networks= has the key {function!r}, and takes only {', '.join(FUNCTIONS)}"
                )
            if not isinstance(module, nn.Module):
                raise InputError(
                    f"networks['{function}'] must be an instance of torch.nn.Module, and is "
                    f"{module!r}"
                )
        self.modules = {name: networks[name] for name in FUNCTIONS if name in networks}
        self.latent: tuple[int, ...] = ()
        self._signature: Signature

    def has(self, function: str) -> bool:
        return function in self.modules

    def describe(
        self,
        spaces: Mapping[str, Any],
        observation: InputLayout,
        latent: Shape,
        latent_may_change: bool,
        action_size: int,
    ) -> dict[str, ModuleDescription]:
        """If the user gives no representation, it finds a latent shape that the others accept."""
        height, width, channels = latent
        candidates = [(channels, height, width) if latent.pixels > 1 else (channels,)]
        if latent_may_change and not self.has("representation"):
            candidates += [(size,) for size in self._likely_widths(action_size)]
        leaves = Codec.for_agent(spaces).leaves
        errors = []
        for candidate in candidates[:MOST_WIDTHS_TO_TRY]:
            try:
                return self._try(Signature(leaves, observation, candidate, action_size))
            except InputError as error:
                errors.append(error)
        # An error about a wrong output is more useful than one from a module that raised.
        raise min(errors, key=lambda error: error.__cause__ is not None)

    def copy_to(self, device: torch.device) -> ModuleCopies:
        return ModuleCopies(self._copies(device), self._signature)

    def weights(self) -> dict[str, Floats]:
        tensors = ModuleCopies(self.modules, self._signature).tensors()
        return {name: to_host(tensor.float().flatten()) for name, tensor in tensors.items()}

    def _copies(self, device: torch.device) -> dict[str, nn.Module]:
        with torch.inference_mode(False):
            copies = copy.deepcopy(self.modules)
            return {name: module.to(device, torch.float32) for name, module in copies.items()}

    def _likely_widths(self, action_size: int) -> list[int]:
        """Candidate latent sizes: each matrix's input width, with and without the action."""
        widths = [
            width
            for module in self.modules.values()
            for matrix in module.parameters()
            if not isinstance(matrix, nn.UninitializedParameter) and matrix.dim() == 2
            for width in (matrix.shape[1], matrix.shape[1] - action_size)
        ]
        return [width for width in dict.fromkeys(widths) if width > 0]

    def _try(self, signature: Signature) -> dict[str, ModuleDescription]:
        modules = self._copies(torch.device("cpu"))
        modes = {part: part.training for module in modules.values() for part in module.modules()}
        outputs = {}
        for function, module in modules.items():
            size = torch.Size(signature.latent).numel()
            inputs = {
                "representation": [part.shape for part in signature.input.parts],
                "dynamics": [Shape(1, 1, size + signature.action_size)],
                "prediction": [Shape(1, 1, size)],
            }[function]
            with torch.inference_mode(False):
                outputs[function] = output_shape(function, module.eval(), signature, inputs)
            if function == "representation":
                signature = dataclasses.replace(signature, latent=outputs[function])
        if outputs.get("dynamics", signature.latent) != signature.latent:
            raise InputError(
                f"networks['dynamics'] returns the shape {outputs['dynamics']} for each row, and must"
                f" return that of the latent state which it is given, {signature.latent}"
            )
        for part, training in modes.items():
            part.training = training
        self.modules, self.latent, self._signature = modules, signature.latent, signature
        seen: set[int] = set()
        return {
            function: ModuleDescription(outputs[function], list(stored_tensors(module, seen)))
            for function, module in modules.items()
        }


def stored_tensors(module: nn.Module, seen: set[int]) -> Iterator[ModuleTensor]:
    """The tensors of the module's state_dict. A shared tensor is listed only once."""
    state = module.state_dict(keep_vars=True).values()
    persistent = {id(tensor) for tensor in state}
    for name, tensor in [*module.named_parameters(), *module.named_buffers()]:
        if id(tensor) in persistent and id(tensor) not in seen:
            seen.add(id(tensor))
            if kind := kind_of(module, name, tensor):
                yield ModuleTensor(name, list(tensor.shape), kind)
