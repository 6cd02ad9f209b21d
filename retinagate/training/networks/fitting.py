"""The training loop and the export, which both networks share."""

import io
import warnings
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from retinagate.errors import UnfitModel
from retinagate.recognition.network import Network
from retinagate.training.networks.layers import Convolution

OPSET = 17  # the oldest supported onnxruntime loads it
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.006, 0.002, 0.02
WARM_UP = 100  # steps
REPORTS = 40
BFLOAT16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()  # where it is emulated, it is ten times slower

Loss = Callable[..., dict[str, Tensor]]  # from the outputs and the rest of a batch to the terms, by name


def fit(net: nn.Module, batches: Iterable[Sequence[Tensor]], steps: int, loss: Loss, pace: float = 1) -> None:
    """The first tensor of a batch is the input. `pace` scales the learning rates."""
    kernels = {layer.weight for layer in net.modules() if isinstance(layer, Convolution)}
    optimisers = (
        torch.optim.Muon([one for one in net.parameters() if one in kernels], MUON_RATE, WEIGHT_DECAY),
        torch.optim.AdamW([one for one in net.parameters() if one not in kernels], ADAM_RATE, weight_decay=0),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            one, lambda step: pace * min((step + 1) / WARM_UP, 1 - step / steps)
        )
        for one in optimisers
    ]
    recent = []
    for step, (planes, *rest) in zip(range(1, steps + 1), batches, strict=False):
        with torch.autocast("cpu", torch.bfloat16, enabled=BFLOAT16):
            outputs = net(planes.contiguous(memory_format=torch.channels_last))
        terms = loss(outputs, *rest)
        torch.stack(list(terms.values())).sum().backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        recent.append([term.item() for term in terms.values()])
        if step % max(1, steps // REPORTS) == 0:
            means = (f"{name} {mean:.4f}" for name, mean in zip(terms, np.mean(recent, 0), strict=True))
            print(f"Step {step} of {steps}:", ", ".join(means), flush=True)
            recent.clear()


def adopt(net: nn.Module, network: Network) -> None:
    """Takes the weights back from an export. The net must use its layers in the order of their making."""
    graph = onnx.load_from_string(network.onnx).graph
    stored = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)) for one in graph.initializer}
    found = [
        stored[name] for node in graph.node if node.op_type in ("Conv", "Gemm") for name in node.input[1:]
    ]
    for weights, values in zip(net.parameters(), found, strict=True):
        weights.data.copy_(values.permute(0, 2, 3, 1).flatten(1) if values.ndim == 4 else values)


def export(net: nn.Module, sample: Tensor) -> Network:
    """`sample` is a batch of one. The graph takes planes of any size."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net,
            (sample,),
            file,
            input_names=["planes"],
            dynamic_axes={"planes": {2: "height", 3: "width"}},
            opset_version=OPSET,
            dynamo=False,
        )
    network, expected = Network(file.getvalue()), net(sample)[0].detach()
    if not np.allclose(network.run(sample.numpy())[0].ravel(), expected.ravel(), atol=1e-2):
        raise UnfitModel("ONNX and PyTorch disagree. No model was written.")
    return network
