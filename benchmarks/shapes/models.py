"""Drawing the sizes of real models' layers."""

from random import Random
from typing import NamedTuple


class Transformer(NamedTuple):
    hidden: int
    inner: int
    heads: int
    key_heads: int
    head_size: int
    vocabulary: int = 0  # Of a language model
    tokens: tuple[int, ...] = ()  # Of one image


LANGUAGE = [
    Transformer(2048, 8192, 32, 8, 64, 128256),  # Llama 3
    Transformer(3072, 8192, 24, 8, 128, 128256),
    Transformer(4096, 14336, 32, 8, 128, 128256),
    Transformer(8192, 28672, 64, 8, 128, 128256),
    Transformer(4096, 11008, 32, 32, 128, 32000),  # Llama 2
    Transformer(896, 4864, 14, 2, 64, 151936),  # Qwen 2.5
    Transformer(1536, 8960, 12, 2, 128, 151936),
    Transformer(3584, 18944, 28, 4, 128, 152064),
    Transformer(768, 3072, 12, 12, 64, 50257),  # GPT-2
    Transformer(1024, 4096, 16, 16, 64, 50257),
    Transformer(1600, 6400, 25, 25, 64, 50257),
]
VISION = [
    Transformer(768, 3072, 12, 12, 64, tokens=(197, 577)),  # ViT
    Transformer(1024, 4096, 16, 16, 64, tokens=(197, 257, 1370)),
    Transformer(1280, 5120, 16, 16, 80, tokens=(257,)),
    Transformer(320, 1280, 8, 8, 40, tokens=(4096,)),  # Stable Diffusion's U-Nets
    Transformer(640, 2560, 10, 10, 64, tokens=(1024, 4096)),
    Transformer(1280, 5120, 20, 20, 64, tokens=(256, 1024)),
]


class Product(NamedTuple):
    m: int
    n: int
    k: int
    layout: str  # Whether each operand is stored transposed


class Attention(NamedTuple):
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    size: int
    causal: bool


class Convolution(NamedTuple):
    batch: int
    side: int
    channels: int
    filters: int
    taps: int
    stride: int = 1
    groups: int = 1

    @property
    def padding(self) -> int:
        return 0 if self.taps == self.stride else self.taps // 2


class Sort(NamedTuple):
    rows: int
    length: int
    k: int
    dtype: str


def _layer(random: Random, model: Transformer) -> tuple[int, int]:
    qkv = (model.heads + 2 * model.key_heads) * model.head_size
    sides = [(n, model.hidden) for n in (qkv, model.hidden, model.inner)]
    sides.append((model.hidden, model.inner))
    return random.choice(
        2 * sides + ([(model.vocabulary, model.hidden)] if model.vocabulary else [])
    )


def gemm(random: Random) -> Product:
    """A layer's forward product, or one of its two gradients."""
    while True:
        model = random.choice(LANGUAGE + VISION)
        n, k = _layer(random, model)
        if model.tokens:
            m = random.choice(model.tokens) * random.choice([4, 8, 16, 32, 64])
        else:
            m = random.choice([1024, 2048, 4096, 8192, 16384, 32768, random.randrange(600, 6000)])
        if m * n * k < 6e11 and m * n < 6e8:
            forward = Product(m, n, k, "NT")
            return random.choice([forward, forward, Product(m, k, n, "NN"), Product(n, k, m, "TN")])


def few_rows(random: Random) -> Product:
    m = random.choice(
        [
            1,
            2,
            4,
            8,
            16,
            32,
            64,
            128,
            256,
            512,
            random.randrange(3, 100),
            random.randrange(100, 512),
        ]
    )
    return Product(m, *_layer(random, random.choice(LANGUAGE)), random.choice(["NT", "NT", "NN"]))


def attention(random: Random) -> Attention:
    model = random.choice(LANGUAGE + VISION)
    tokens = random.choice(
        model.tokens or (512, 1024, 2048, 4096, 8192, random.randrange(300, 4000))
    )
    batch = max(random.choice([2048, 8192, 16384]) // tokens, 1)
    return Attention(
        batch, model.heads, model.key_heads, tokens, tokens, model.head_size, not model.tokens
    )


def decode(random: Random) -> Attention:
    while True:
        model = random.choice(LANGUAGE)
        batch = random.choice([1, 1, 2, 4, 8, 16, 32, 64, 128])
        keys = random.choice([512, 1024, 2048, 4096, 8192, 32768, random.randrange(200, 6000)])
        if batch * keys * model.key_heads * model.head_size < 3e8:
            return Attention(batch, model.heads, model.key_heads, 1, keys, model.head_size, False)


def convolution(random: Random) -> Convolution:
    batch, few = random.choice([8, 16, 32, 64, 128]), random.choice([1, 2, 4, 8])
    stage = random.randrange(4)
    side, width, wide = 56 >> stage, 64 << stage, random.choice([96, 128]) << stage
    latent, channels = random.choice([(64, 320), (32, 640), (16, 1280), (128, 320), (64, 640)])
    return random.choice(
        [
            Convolution(batch, side, width, width, 3),  # ResNet
            Convolution(batch, side, width, width, 3),
            Convolution(batch, 2 * side, width, width, 3, 2),
            Convolution(batch, side, width, 4 * width, 1),
            Convolution(batch, side, 4 * width, width, 1),
            random.choice(
                [
                    Convolution(batch, 224, 3, 64, 7, 2),  # The stems of ResNet, ConvNeXt and ViT
                    Convolution(batch, 224, 3, 96, 4, 4),
                    Convolution(batch, 224, 3, 768, 16, 16),
                ]
            ),
            Convolution(batch, side, wide, wide, 7, groups=wide),  # ConvNeXt
            Convolution(batch, side, wide, wide, 3, groups=wide),
            Convolution(batch, side, wide, 2 * wide, 2, 2),
            Convolution(few, latent, channels, channels, 3),  # A diffusion U-Net, and its decoder
            Convolution(few, latent, 2 * channels, channels, 3),
            Convolution(
                few, *random.choice([(128, 512, 512), (256, 256, 256), (512, 128, 128)]), 3
            ),
        ]
    )


def sort(random: Random) -> Sort:
    dtype = random.choice(["float32", "bfloat16"])
    rows, vocabulary = random.choice([1, 8, 64, 256]), random.choice(LANGUAGE).vocabulary
    long, short = 1 << random.randrange(18, 25), random.choice([256, 1024, 4096, 16384])
    return random.choice(
        [
            Sort(rows, vocabulary, vocabulary, dtype),
            Sort(rows, vocabulary, random.choice([1, 20, 50, 1000]), dtype),
            Sort(
                random.choice([512, 8192]),
                random.choice([8, 64, 128, 256]),
                random.choice([2, 8]),
                dtype,
            ),
            Sort(random.choice([64, 1024]), short, short, dtype),
            Sort(1, long, long, dtype),
        ]
    )
