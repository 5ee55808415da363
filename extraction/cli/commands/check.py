import platform
import tempfile
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

import torch

from extraction import onednn
from extraction.cli.shared_options import model_of
from extraction.errors import ExtractionError
from extraction.inference.devices import CPU, choose_device, device_name
from extraction.inference.precision import cpu_has_bfloat16, exact_float32
from extraction.models.loading import load_cut
from extraction.pipeline.device_check import DeviceCheck, Finding

LIBRARIES = ("conceptmatch", "torch", "torchvision", "timm", "numpy")


@exact_float32()
def run(arguments: Namespace) -> int:
    """The report names no user, host or path, so that it can be sent as it is."""
    _print_system()
    try:
        device = choose_device(arguments.device)
    except ExtractionError as error:
        print(f"FAILED: {error}")
        return 1
    cut = load_cut(model_of(arguments))
    with tempfile.TemporaryDirectory() as folder:
        check = DeviceCheck(cut, str(device), arguments.precision, Path(folder))
        print(f"Device:  {device} ({device_name(device)}), in {check.engine.precision}")
        print(f"Network: {cut.network.name}, layer {cut.layer.name}\n")
        print("Relative difference from float32 on the CPU:", flush=True)
        findings = []
        for finding in check.findings():
            findings.append(finding)
            print(f"  {finding.subject:28}{_outcome(finding)}", flush=True)
        if not all(finding.passed for finding in findings):
            print(f"\nFAILED: do not use {device}. Please send this report with an issue.")
            return 1
        rate = check.images_per_second(check.engine)
        print(f"\nImages a second: {rate:.1f}", end="", flush=True)
        if device != CPU:
            print(f", and {check.images_per_second(check.reference):.1f} on the CPU", end="")
    print(f".\nPASSED: {device} gives the results of plain PyTorch on the CPU.")
    return 0


def _print_system() -> None:
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    features = [f"{torch.get_num_threads()} cores", torch.backends.cpu.get_cpu_capability()]
    if cpu_has_bfloat16():
        features.append("bfloat16")
    if onednn.supports(CPU, torch.float32):
        features.append("direct oneDNN calls")
    gpus = [f"CUDA {torch.version.cuda or 'not built in'}: {torch.cuda.device_count()}"]
    gpus.append(f"MPS: {torch.mps.device_count()}")
    print(f"System:  {platform.system()} {platform.machine()}, Python {platform.python_version()}")
    print(f"         {libraries}")
    print(f"CPU:     {', '.join(features)}")
    print(f"GPUs:    {'; '.join(gpus)}", flush=True)


def _outcome(finding: Finding) -> str:
    if finding.error is None:
        return f"FAILED: {finding.problem}"
    verdict = "ok" if finding.passed else f"FAILED: over {finding.limit:g}"
    return f"{finding.error:.1e}  {verdict}"
