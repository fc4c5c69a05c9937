"""The `networks=` argument, which is checked without importing PyTorch unless it is given."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from muzero._engine import InputError
from muzero._torch import loader

if TYPE_CHECKING:
    import torch

    from muzero._torch.user_modules import UserModules

Networks: TypeAlias = "Mapping[str, torch.nn.Module] | torch.nn.ModuleDict | None"


def user_modules(networks: Networks) -> "UserModules | None":
    if networks is None:
        return None
    if not hasattr(networks, "items"):
        raise InputError(
            "networks= must be a dict with modules for any of representation, dynamics and "
            f"prediction, and is a {type(networks).__name__}"
        )
    if not networks:
        return None
    if not loader.is_installed():
        raise InputError('networks= needs PyTorch: pip install "muzero[torch]"')
    return loader.load("user_modules").UserModules(dict(networks.items()))
