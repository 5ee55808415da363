import pytest
import torch
from support import nets

from extraction import ExtractionError, cli, onednn
from extraction.inference import devices
from extraction.inference.head import GeneralHead
from extraction.inference.memory import Batches
from extraction.inference.precision import exact_float32
from extraction.models.activations import Activations


@pytest.fixture
def unusable_gpu(monkeypatch):
    """As when PyTorch sees a GPU, but has no driver for it."""
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    devices.choose_device.cache_clear()
    yield
    devices.choose_device.cache_clear()


@pytest.mark.filterwarnings("ignore:CUDA")
def test_auto_passes_over_a_gpu_that_cannot_run(unusable_gpu, caplog):
    assert devices.choose_device("auto").type == "cpu"
    assert "cuda:0 is left out" in caplog.text
    with pytest.raises(ExtractionError, match="Device cuda cannot run"):
        devices.choose_device("cuda")


def test_float32_is_exact_whatever_the_program_has_set_and_its_settings_return():
    owners = (torch.backends.cuda.matmul, torch.backends.cudnn.conv)
    with exact_float32():  # so that the test's own settings end with it
        for owner in owners:
            owner.fp32_precision = "tf32"
        with exact_float32():
            assert [owner.fp32_precision for owner in owners] == ["ieee"] * 2
        assert [owner.fp32_precision for owner in owners] == ["tf32"] * 2


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory"),
        torch.AcceleratorError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate"),
        RuntimeError("MPS backend out of memory"),
    ],
)
def test_the_head_halves_its_batch_on_any_lack_of_memory(error):
    def run(activations):
        if len(activations) > 2:
            raise error
        return activations.grid.sum((2, 3))

    head, grid = GeneralHead(run, Batches(8)), torch.rand(5, 3, 2, 2)
    torch.testing.assert_close(head.logits(Activations.without_tokens(grid)), grid.sum((2, 3)))
    assert head.batches.size == 2


def test_a_batch_that_has_shrunk_has_a_cache_of_its_own():
    engine = nets.engine_for(nets.seeded())
    before = engine.cache_section("stage", None)
    engine.trunk._batches.size //= 2
    assert engine.cache_section("stage", None) != before


def test_private_operators_that_have_changed_are_left_alone(monkeypatch):
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", lambda *_: 1 / 0)
    onednn._calls_work.cache_clear()
    try:
        assert not onednn.supports(devices.CPU, torch.float32)
        assert nets.engine_for(nets.seeded()).pooled(torch.randn(1, 3, 64, 64)).shape == (1, 48)
    finally:
        onednn._calls_work.cache_clear()


def test_check_fails_on_a_device_whose_results_are_off(monkeypatch, capsys):
    monkeypatch.setattr(onednn, "product", lambda left, right: 1.01 * left @ right)
    assert cli.main(["check", "--model", f"{nets.__file__}:seeded", "--input-size", "64"]) == 1
    assert "FAILED: do not use cpu" in capsys.readouterr().out
