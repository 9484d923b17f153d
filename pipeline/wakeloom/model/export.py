"""Write a network as one streaming ONNX file, from raw samples to scores."""

import numpy as np
import onnx
import torch
from torch import nn

from wakeloom.errors import WakeloomError
from wakeloom.model import features as mel
from wakeloom.model.encoder import CHANNELS, FRAMES_PER_STEP, STEP_SAMPLES, Block
from wakeloom.model.graph import END, Graph, quantise
from wakeloom.model.network import Network
from wakeloom.runtime.model_file import ModelInfo, with_info
from wakeloom.runtime.scorer import Scorer

MAX_LOGIT_DIFFERENCE = 0.02


def _array(tensor: torch.Tensor | None) -> np.ndarray:
    assert tensor is not None
    return tensor.detach().cpu().numpy()


def _log_mel(graph: Graph) -> str:
    """The FFT as two matrix products (512 = 32 x 16), several times faster than the STFT operator."""
    size, hop, outer = mel.WINDOW_SAMPLES, mel.HOP_SAMPLES, 32
    inner, groups = size // outer, outer // 2 + 1
    hops = graph.op("Reshape", "samples", [-1, hop])
    graph.keep("audio_state", [1, hop], graph.op("Slice", hops, [-1], [END]))
    earlier = graph.op("Slice", graph.op("Concat", "audio_state", hops, axis=0), [0, 2 * hop - size], [-1, END])
    frames = graph.op("Mul", graph.op("Concat", earlier, hops, axis=1), _array(torch.hann_window(size)))

    def cosines(phases: np.ndarray) -> str:
        return graph.op("Cos", graph.floats((phases % size).astype(np.int16), 2 * np.pi / size))

    part = np.array([0, size // 4])  # a quarter turn makes the cosine the imaginary part
    group, position = np.arange(groups), np.arange(inner)
    first = group[:, None, None] * inner * np.arange(outer) + part[:, None]  # [group, part, outer]
    half_done = graph.op("MatMul", cosines(first.reshape(-1, outer)), graph.op("Reshape", frames, [-1, outer, inner]))
    half_done = graph.op("Reshape", half_done, [-1, groups, 2 * inner])
    # Each part of each value, times each part of its twiddle factor; the second product adds them up.
    twiddles = group[:, None, None, None] * position + part[:, None, None] + 0 * part[:, None]
    turned = graph.op("Mul", graph.op("Concat", half_done, half_done, axis=2), cosines(twiddles.reshape(groups, -1)))
    quarter_turns = (part[:, None] + part)[:, :, None, None, None]
    second = outer * np.outer(position, position)[:, :, None] + part - quarter_turns
    parts = graph.op("MatMul", turned, cosines(second.reshape(4 * inner, 2 * inner)))
    squares = graph.op("Reshape", graph.op("Mul", parts, parts), [-1, groups * 2 * inner])

    # Bins past the middle mirror those below it. The first and last groups hold both, and count one.
    bins = group[:, None] + outer * position
    mirrored = np.where(bins > size // 2, size - bins, bins)
    mirrored[[0, -1]] = np.where(bins[[0, -1]] > size // 2, 0, bins[[0, -1]])
    filters = graph.op("Gather", mel.MEL_FILTERS, np.repeat(mirrored, 2).astype(np.int32))
    return graph.op("Log", graph.op("Gemm", squares, filters, np.full(mel.BANDS, mel.POWER_FLOOR)))


def _block(graph: Graph, block: Block, steps: str, state: str) -> tuple[str, str]:
    earlier, remembered = graph.delay(steps, state, block.lag_steps)
    norm = block.norm
    gain = _array(norm.weight) / np.sqrt(_array(norm.running_var) + norm.eps)
    expand = graph.weight(_array(block.expand.weight) * gain[:, None])
    bias = _array(norm.bias) - _array(norm.running_mean) * gain
    hidden = graph.op("Gemm", graph.op("Concat", earlier, steps, axis=1), expand, bias, transB=1)
    project = graph.weight(_array(block.project.weight))
    return graph.op("Gemm", graph.op("Relu", hidden), project, steps, transB=1), remembered


def _graph(network: Network) -> onnx.ModelProto:
    graph, embed = Graph(), network.encoder.embed
    stacked = graph.op("Reshape", _log_mel(graph), [-1, FRAMES_PER_STEP * mel.BANDS])
    weight = _array(embed.weight) / mel.LOG_SCALE
    bias = _array(embed.bias) - mel.LOG_CENTRE * weight.sum(axis=1)
    steps = graph.op("Gemm", stacked, graph.weight(weight), bias, transB=1)
    blocks = [module for module in network.modules() if isinstance(module, Block)]
    lags, remembered = [block.lag_steps for block in blocks], []
    for block, state in zip(blocks, graph.ops("Split", len(lags), "state", lags), strict=True):
        steps, rows = _block(graph, block, steps, state)
        remembered.append(rows)
    graph.keep("state", [sum(lags), CHANNELS], graph.op("Concat", *remembered, axis=0))
    logits = graph.op("Gemm", steps, graph.weight(_array(network.score.weight)), _array(network.score.bias), transB=1)
    return graph.finish(graph.op("Reshape", graph.op("Sigmoid", logits), [-1]))


@torch.no_grad()
def export(network: Network, word: str, probe: np.ndarray) -> bytes:
    """Round the network's weights to 8 bits, and prove on `probe` samples that the file equals it."""
    network.cpu().eval()
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            levels, steps = quantise(_array(layer.weight))
            layer.weight.copy_(torch.from_numpy(levels * steps))
    model = with_info(_graph(network), ModelInfo(word, mel.SAMPLE_RATE, STEP_SAMPLES))
    scorer = Scorer(model)
    streamed = np.concatenate([scorer.feed(chunk) for chunk in np.array_split(probe, 37)])
    expected = network(mel.log_mel(torch.from_numpy(probe))[None])[0]
    # Compared as logits, since two scores near 0 always look alike; float32 resolves no more than this.
    actual = torch.logit(torch.from_numpy(streamed).double())
    difference = float((actual.clamp(-9, 9) - expected.clamp(-9, 9)).abs().max())
    if not difference <= MAX_LOGIT_DIFFERENCE:
        raise WakeloomError(f"the exported model differs from the network by {difference:.3g} in its logits")
    return model
