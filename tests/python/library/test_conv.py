import pytest
import torch
import torch.nn.functional as F
from near import assert_near, normal

from iron import ops

CASES = {
    "taps": ((3, 9, 11, 64), (72, 3, 3, 64), {"padding": 1}),
    "lines": ((2, 12, 20, 4), (40, 4, 4, 4), {"stride": 2, "padding": 2}),
    "stem": ((2, 21, 19, 3), (64, 7, 7, 3), {"stride": 2, "padding": 3}),
    "pointwise": ((2, 5, 7, 48), (40, 1, 1, 24), {"groups": 2}),
    "dilated groups": ((1, 9, 9, 34), (6, 2, 3, 17), {"dilation": (2, 3), "groups": 2}),
    "depthwise": ((2, 9, 14, 96), (96, 7, 7, 1), {"padding": 3, "groups": 96}),
    "multiplier": ((1, 7, 9, 5), (15, 3, 2, 1), {"stride": 2, "dilation": 2, "groups": 5}),
    "no images": ((0, 5, 5, 8), (8, 3, 3, 8), {}),
}


@pytest.mark.parametrize("case", CASES)
def test_convolution(case, backend):
    images, filters, options = CASES[case]
    x, weights = normal(*images), normal(*filters)
    want = F.conv2d(*(one.double().permute(0, 3, 1, 2) for one in (x, weights)), **options)
    got = ops.conv2d(x, weights, **options)
    assert_near(got, want.permute(0, 2, 3, 1))
    assert torch.equal(got, ops.conv2d(x, weights, **options))
