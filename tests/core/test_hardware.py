"""What a GPU is taken to be, and which filters it passes."""

import pytest

from bot.core.filters import Filter, miss
from bot.core.hardware import MODELS, cuda_of_driver, size_as_sold, spec_of


@pytest.mark.parametrize(
    ("name", "label", "generation"),
    [
        ("NVIDIA A100-SXM4-40GB", "A100 40 GB", "Ampere"),
        ("NVIDIA A100 80GB PCIe", "A100 80 GB", "Ampere"),
        ("nvidia_a100-sxm4-80gb", "A100 80 GB", "Ampere"),
        ("a100", "A100", "Ampere"),
        ("NVIDIA A10", "A10 24 GB", "Ampere"),
        ("NVIDIA A10G", "A10G 24 GB", "Ampere"),
        ("NVIDIA RTX A1000", "RTX A1000 8 GB", "Ampere"),
        ("Tesla T4", "T4 16 GB", "Turing"),
        ("NVIDIA T400 4GB", "T400 4 GB", "Turing"),
        ("Tesla V100-SXM2-16GB", "V100 16 GB", "Volta"),
        ("Tesla V100S-PCIE-32GB", "V100S 32 GB", "Volta"),
        ("Quadro GV100", "GV100 32 GB", "Volta"),
        ("Quadro RTX 6000", "RTX 6000 24 GB", "Turing"),
        ("NVIDIA RTX A6000", "RTX A6000 48 GB", "Ampere"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada 48 GB", "Ada"),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX Pro 6000 96 GB", "Blackwell"),
        ("NVIDIA L4", "L4 24 GB", "Ada"),
        ("NVIDIA L40", "L40 48 GB", "Ada"),
        ("l40s", "L40S 48 GB", "Ada"),
        ("Tesla P100-PCIE-16GB", "P100 16 GB", "Pascal"),
        ("Quadro P1000", "P1000 4 GB", "Pascal"),
        ("NVIDIA H100 80GB HBM3", "H100 80 GB", "Hopper"),
        ("NVIDIA GH200 480GB", "GH200", "Hopper"),
        ("Tesla K20Xm", "K20X 6 GB", "Kepler"),
        ("Tesla K40c", "K40 12 GB", "Kepler"),
        ("GeForce GTX TITAN X", "GTX Titan X 12 GB", "Maxwell"),
        ("TITAN X (Pascal)", "Titan X 12 GB", "Pascal"),
        ("NVIDIA TITAN Xp", "Titan Xp 12 GB", "Pascal"),
        ("NVIDIA GeForce RTX 2080 Ti", "RTX 2080 Ti 11 GB", "Turing"),
        ("gtx1080ti", "GTX 1080 Ti 11 GB", "Pascal"),
        ("volta", "volta", "Volta"),
        ("NVIDIA Z9000", "Z9000", None),
    ],
)
def test_a_name_says_what_a_gpu_is(name, label, generation):
    assert (spec_of(name).label, spec_of(name).generation) == (label, generation)


def test_every_model_is_known_by_its_own_name():
    assert [spec_of(model).model for model in MODELS] == list(MODELS)


def test_memory_is_as_sold():
    sold = {40536: 40, 40960: 40, 11019: 11, 11441: 12, 15109: 16, 23028: 24, 46068: 48, 81559: 80, 143771: 141}
    assert {mib: size_as_sold(mib) for mib in sold} == sold


@pytest.mark.parametrize(
    ("wanted", "spec", "why"),
    [
        (Filter(cuda="12"), spec_of("k80", cuda="11.4"), "too old"),
        (Filter(cuda="11"), spec_of("k80", cuda="11.4"), None),
        (Filter(cuda="11.8"), spec_of("k80", cuda="11.4"), "driver"),
        (Filter(cuda="13"), spec_of("v100", cuda="13.0"), "too old"),
        (Filter(cuda="10.2"), spec_of("a100", cuda="12.4"), "too new"),
        (Filter(cuda="11.7"), spec_of("h100", cuda="12.4"), "too new"),
        (Filter(cuda="11"), spec_of("h100", cuda="12.4"), None),
        (Filter(cuda="12.4"), spec_of("Z9000", capability="12.0", cuda="13.0"), "too new"),
        (Filter(cuda="12"), spec_of("volta"), "unknown driver"),
        (Filter(gb=32), spec_of("a100"), None),
        (Filter(gb=80), spec_of("a100"), "unknown memory"),
        (Filter(gb=96), spec_of("a100"), "memory"),
        (Filter(("V100",)), spec_of("v100s"), None),
        (Filter(("V100S",)), spec_of("v100"), "model"),
        (Filter(("A10",)), spec_of("a100"), "model"),
        (Filter(("V100",)), spec_of("volta"), "unknown model"),
        (Filter(("A100",)), spec_of("volta"), "model"),
        (Filter(without=("Pascal",)), spec_of("volta"), None),
        (Filter(without=("Pascal",)), spec_of("Z9000"), "unknown model"),
    ],
)
def test_unknown_never_matches(wanted, spec, why):
    assert miss(wanted, spec) == why


def test_a_driver_gives_its_cuda_version():
    drivers = "535.104.05", "470.256.02", "565.57", "390.1", None
    assert list(map(cuda_of_driver, drivers)) == ["12.2", "11.4", "12.6", None, None]
