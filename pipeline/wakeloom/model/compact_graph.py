"""The default network's arithmetic as ONNX nodes."""

import numpy as np
import torch
from torch import nn

from wakeloom.model import features as mel
from wakeloom.model.encoder import CHANNELS, FRAMES_PER_STEP, Block
from wakeloom.model.graph import END, Graph, array, norm_as_affine


def _log_mel(graph: Graph) -> str:
    """The FFT as two matrix products (512 = 32 x 16), several times faster than the STFT operator."""
    size, hop, outer = mel.WINDOW_SAMPLES, mel.HOP_SAMPLES, 32
    inner, groups = size // outer, outer // 2 + 1
    hops = graph.op("Reshape", "samples", [-1, hop])
    graph.keep("audio_state", [1, hop], graph.op("Slice", hops, [-1], [END]))
    earlier = graph.op("Slice", graph.op("Concat", "audio_state", hops, axis=0), [0, 2 * hop - size], [-1, END])
    frames = graph.op("Mul", graph.op("Concat", earlier, hops, axis=1), array(torch.hann_window(size)))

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
    gain, bias = norm_as_affine(block.norm)
    expand = graph.weight(array(block.expand.weight) * gain[:, None])
    hidden = graph.op("Gemm", graph.op("Concat", earlier, steps, axis=1), expand, bias, transB=1)
    project = graph.weight(array(block.project.weight))
    return graph.op("Gemm", graph.op("Relu", hidden), project, steps, transB=1), remembered


def add_encoder_and_head(graph: Graph, embed: nn.Linear, blocks: list[Block], score: nn.Linear) -> str:
    stacked = graph.op("Reshape", _log_mel(graph), [-1, FRAMES_PER_STEP * mel.BANDS])
    weight = array(embed.weight) / mel.LOG_SCALE
    bias = array(embed.bias) - mel.LOG_CENTRE * weight.sum(axis=1)
    steps = graph.op("Gemm", stacked, graph.weight(weight), bias, transB=1)
    lags, remembered = [block.lag_steps for block in blocks], []
    for block, state in zip(blocks, graph.ops("Split", len(lags), "state", lags), strict=True):
        steps, rows = _block(graph, block, steps, state)
        remembered.append(rows)
    graph.keep("state", [sum(lags), CHANNELS], graph.op("Concat", *remembered, axis=0))
    return graph.op("Gemm", steps, graph.weight(array(score.weight)), array(score.bias), transB=1)
