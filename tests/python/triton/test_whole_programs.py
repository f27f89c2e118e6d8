"""Scripts and suites that were written for a GPU, run unchanged on the host."""

import subprocess
import sys
import threading

import pytest
import torch
import triton
import triton.language as tl

import iron
from iron.triton._session import running_on

pytestmark = pytest.mark.usefixtures("sim")

SUITE = """
import pytest, torch, triton, triton.language as tl

@triton.jit
def double(x):
    i = tl.arange(0, 8)
    tl.store(x + i, 2 * tl.load(x + i))

def run(n):
    x = torch.ones(n, device="cuda")
    double[(1,)](x)
    return x.sum().item()

@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a GPU")
def test_right():
    assert run(8) == 16

def test_wrong():
    run(7)

def test_hidden():
    with pytest.raises(Exception):
        run(6)

if __name__ == "__main__":
    print(run(8), torch.cuda.get_device_capability())
    run(5)
"""


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


def test_pytest_fails_on_findings_and_lists_them(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    result = python(tmp_path, "-m", "pytest", "--iron-check")
    assert "2 failed, 1 passed" in result.stdout
    summary = result.stdout.partition("Iron's checker: 1 finding =")[2]
    assert "test_suite.py:7: program 0 reads x[7], and x has 7 elements" in summary
    assert "in test_suite.py::test_hidden and 1 more" in summary


def test_pytest_imports_nothing_unless_it_is_asked(tmp_path):
    (tmp_path / "test_suite.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert 'pytest_iron' in sys.modules\n"
        "    assert not {'iron', 'torch', 'triton'} & set(sys.modules)"
    )
    assert "1 passed" in python(tmp_path, "-m", "pytest").stdout


def test_a_script_runs_for_an_architecture(tmp_path):
    (tmp_path / "script.py").write_text(SUITE)
    result = python(tmp_path, "-m", "iron.triton", "--arch", "sm_80", "script.py")
    assert (result.returncode, result.stdout) == (1, "16.0 (8, 0)\n")
    assert "script.py:7: error: program 0 reads x[5]" in result.stderr


def test_an_architecture_is_only_for_the_checker():
    with pytest.raises(iron.UsageError, match="is for sim"), iron.device("cpu", arch="sm_90"):
        pass


@triton.jit
def triple(x, out):
    i = tl.arange(0, 4)
    tl.store(out + i, 3 * tl.load(x + i))


def tripled(x):
    assert x.is_cuda
    out = torch.empty(4, device=x.device)
    with torch.cuda.device(x.device):
        triple[(1,)](x.contiguous(), out)
    return out


class Triple(torch.autograd.Function):
    forward = backward = staticmethod(lambda context, x: tripled(x))


def test_cuda_tensors_stay_on_the_host(tmp_path):
    with running_on("sim"):
        host = torch.ones(4)
        moved = host.cuda()
        moved += 1
        assert (host.device.type, moved.device, host.sum()) == ("cpu", torch.device("cuda:0"), 4)
        assert moved.to("cuda") is moved
        assert host.to(moved).is_cuda
        assert (host.to(0, torch.half) * 2)[1:].is_cuda
        assert not moved.cpu().is_cuda
        assert not torch.from_numpy(host.numpy()).is_cuda
        assert torch.rand(2, device="cuda", generator=torch.Generator("cuda")).is_cuda
        torch.save(host, tmp_path / "saved")
        assert torch.load(tmp_path / "saved", map_location="cuda").is_cuda
        torch.cuda.set_rng_state(torch.cuda.get_rng_state())
        with torch.device("cuda"):
            assert torch.zeros(1).is_cuda

        layer = torch.nn.Linear(4, 4).to("cuda")
        Triple.apply(layer(moved)).sum().backward()
        torch.optim.AdamW(layer.parameters()).step()
        assert layer.bias.grad.tolist() == [3] * 4
        with torch.autocast("cuda"):
            assert layer(moved).dtype == torch.half
    assert not moved.is_cuda


def test_a_tuned_kernel_takes_cuda_tensors():
    tuned = triton.autotune([triton.Config({}, num_warps=n) for n in (1, 2)], key=[])(triple)
    with running_on("sim"):
        out = torch.empty(4, device="cuda")
        tuned[(1,)](torch.ones_like(out), out)
    assert out.tolist() == [3] * 4


def test_other_threads_are_checked_too():
    findings = []

    def work():
        with pytest.raises(iron.FindingError) as raised:
            tripled(torch.ones(3, device="cuda"))
        findings.extend(raised.value.findings)

    with running_on("sim"):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    assert [finding.kind for finding in findings] == ["out-of-bounds"]
