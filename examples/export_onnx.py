"""Exports an agent's three networks to ONNX: export_onnx.py RUN OBSERVATION_SIZE FOLDER

It works for agents whose observation is one vector, such as cartpole's of size 4.
"""

import sys
from pathlib import Path

import muzero
import torch


def export(agent: muzero.Agent, observation: torch.Tensor, folder: Path) -> None:
    networks = agent.to_torch()
    latent = networks["representation"](observation).detach()
    action = torch.zeros(len(observation), dtype=torch.int64)
    folder.mkdir(parents=True, exist_ok=True)
    for name, inputs, outputs in [
        ("representation", {"observation": observation}, ["latent"]),
        ("dynamics", {"latent": latent, "action": action}, ["next_latent", "reward", "discount"]),
        ("prediction", {"latent": latent}, ["logits", "value"]),
    ]:
        torch.onnx.export(
            networks[name],
            tuple(inputs.values()),
            folder / f"{name}.onnx",
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={key: {0: "batch"} for key in [*inputs, *outputs]},
            dynamo=False,  # The older exporter needs only the onnx package.
        )


if __name__ == "__main__":
    run, size, destination = sys.argv[1:]
    export(muzero.load(run), torch.zeros(2, int(size)), Path(destination))
