"""Writes a llama model of random weights, as GGUF, for `llama-bench` to run."""

import array
import math
import random
import struct

WIDTH, HIDDEN, LAYERS, HEADS, VOCABULARY = 256, 768, 4, 4, 256
UINT32, FLOAT32, STRING = 4, 6, 8


def text(value):
    return struct.pack("<Q", len(value)) + value.encode()


def typed(value):
    if isinstance(value, str):
        return struct.pack("<I", STRING) + text(value)
    return struct.pack("<II", UINT32, value) if isinstance(value, int) else struct.pack("<If", FLOAT32, value)


def tensor_shapes():
    shapes = {"token_embd": (WIDTH, VOCABULARY), "output_norm": (WIDTH,)}
    layer = dict.fromkeys(("attn_q", "attn_k", "attn_v", "attn_output"), (WIDTH, WIDTH))
    layer |= {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,), "ffn_down": (HIDDEN, WIDTH)}
    layer |= {"ffn_gate": (WIDTH, HIDDEN), "ffn_up": (WIDTH, HIDDEN)}
    return shapes | {f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()}


def write_model(path):
    settings = {
        "general.architecture": "llama",
        "tokenizer.ggml.model": "no_vocab",
        "llama.vocab_size": VOCABULARY,
        "llama.context_length": 4096,
        "llama.embedding_length": WIDTH,
        "llama.feed_forward_length": HIDDEN,
        "llama.block_count": LAYERS,
        "llama.attention.head_count": HEADS,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
    }
    shapes = tensor_shapes()
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(settings))
    header += b"".join(text(key) + typed(value) for key, value in settings.items())
    size = 0
    for name, shape in shapes.items():
        header += text(f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, size)
        size += 4 * math.prod(shape)
    chance = random.Random(1)
    block = array.array("f", (chance.gauss(0, 0.02) for _ in range(WIDTH))).tobytes()
    path.write_bytes(header + bytes(-len(header) % 32) + block * (size // len(block)))
