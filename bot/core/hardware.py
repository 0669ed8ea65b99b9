"""What a GPU is, from whatever is known of it: a driver's whole report, or only a name such as Slurm's `gtx1080ti`."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

Version = tuple[int, int]

# The first and last compute capability of each.
GENERATIONS: dict[str, tuple[Version, Version]] = {
    "Kepler": ((3, 0), (3, 7)),
    "Maxwell": ((5, 0), (5, 3)),
    "Pascal": ((6, 0), (6, 2)),
    "Volta": ((7, 0), (7, 2)),
    "Turing": ((7, 5), (7, 5)),
    "Ampere": ((8, 0), (8, 7)),
    "Ada": ((8, 9), (8, 9)),
    "Hopper": ((9, 0), (9, 0)),
    "Blackwell": ((10, 0), (12, 1)),
}
# By compute capability: each model, with the sizes in GB in which it is sold.
_CATALOGUE = {
    (3, 0): "K10=4, K2000=2, K4000=3, K4200=4, K5000=4, GTX 680=2/4, GTX 770=2/4",
    (3, 5): "K20=5, K20X=6, K40=12, K5200=8, K6000=12, GTX 780=3/6, GTX 780 Ti=3, Titan Black=6, GTX Titan=6",
    (3, 7): "K80=12",
    (5, 0): "M10=8, K620=2, K1200=4, K2200=4, GTX 750 Ti=2/4",
    (5, 2): "M40=12/24, M60=8, M2000=4, M4000=8, M5000=8, M6000=12/24, GTX 960=2/4, GTX 970=4, GTX 980=4, "
    "GTX 980 Ti=6, GTX Titan X=12",
    (6, 0): "P100=12/16, GP100=16",
    (6, 1): "P4=8, P40=24, P400=2, P600=2, P620=2, P1000=4, P2000=5, P2200=5, P4000=8, P5000=16, P6000=24, "
    "GTX 1050=2/3, GTX 1050 Ti=4, GTX 1060=3/6, GTX 1070=8, GTX 1070 Ti=8, GTX 1080=8, GTX 1080 Ti=11, "
    "Titan X=12, Titan Xp=12",
    (7, 0): "V100=16/32, V100S=32, GV100=32, Titan V=12",
    (7, 5): "T4=16, T400=2/4, T600=4, T1000=4/8, GTX 1650=4, GTX 1660=6, GTX 1660 Super=6, GTX 1660 Ti=6, "
    "RTX 2060=6/12, RTX 2060 Super=8, RTX 2070=8, RTX 2070 Super=8, RTX 2080=8, RTX 2080 Super=8, RTX 2080 Ti=11, "
    "Titan RTX=24, RTX 4000=8, RTX 5000=16, RTX 6000=24, RTX 8000=48",
    (8, 0): "A30=24, A100=40/80, A800=40/80",
    (8, 6): "A2=16, A10=24, A10G=24, A16=16, A40=48, RTX A400=4, RTX A1000=8, RTX A2000=6/12, RTX A4000=16, "
    "RTX A4500=20, RTX A5000=24, RTX A5500=24, RTX A6000=48, RTX 3050=6/8, RTX 3060=8/12, RTX 3060 Ti=8, RTX 3070=8, "
    "RTX 3070 Ti=8, RTX 3080=10/12, RTX 3080 Ti=12, RTX 3090=24, RTX 3090 Ti=24",
    (8, 9): "L4=24, L20=48, L40=48, L40S=48, RTX 2000 Ada=16, RTX 4000 Ada=20, RTX 4000 SFF Ada=20, RTX 4500 Ada=24, "
    "RTX 5000 Ada=32, RTX 5880 Ada=48, RTX 6000 Ada=48, RTX 4060=8, RTX 4060 Ti=8/16, RTX 4070=12, RTX 4070 Super=12, "
    "RTX 4070 Ti=12, RTX 4070 Ti Super=16, RTX 4080=16, RTX 4080 Super=16, RTX 4090=24",
    (9, 0): "H20=96/141, H100=80/94, H200=141, H800=80, GH200=96/144",
    (10, 0): "B100=180/192, B200=180/192, GB200=180/192",
    (10, 3): "B300=270/288, GB300=270/288",
    (12, 0): "RTX 5060=8, RTX 5060 Ti=8/16, RTX 5070=12, RTX 5070 Ti=16, RTX 5080=16, RTX 5090=32, RTX Pro 2000=16, "
    "RTX Pro 4000=24, RTX Pro 4500=32, RTX Pro 5000=48/72, RTX Pro 6000=96",
}
MODELS = {
    model: (capability, tuple(map(int, sizes.split("/"))))
    for capability, models in _CATALOGUE.items()
    for model, sizes in (entry.split("=") for entry in models.split(", "))
}
_SIZES = sorted({size for _, sizes in MODELS.values() for size in sizes})
_LEAST_SHOWN = 0.91  # error correction and the driver take up to this much: a 16 GB T4 may report 15,109 MiB

# From each compute capability on: the first CUDA that compiles for it, and the first that no longer does.
_TOOLKITS: dict[Version, tuple[Version, Version | None]] = {
    (0, 0): ((0, 0), (9, 0)),
    (3, 0): ((4, 2), (11, 0)),
    (3, 5): ((5, 0), (12, 0)),
    (5, 0): ((6, 0), (13, 0)),
    (6, 0): ((8, 0), (13, 0)),
    (7, 0): ((9, 0), (13, 0)),
    (7, 5): ((10, 0), None),
    (8, 0): ((11, 0), None),
    (8, 6): ((11, 1), None),
    (8, 9): ((11, 8), None),
    (10, 0): ((12, 8), None),
    (10, 3): ((12, 9), None),
    (12, 0): ((12, 8), None),
    (12, 1): ((12, 9), None),
}
_DRIVERS = (
    "410=10.0 418=10.1 440=10.2 450=11.0 455=11.1 460=11.2 465=11.3 470=11.4 495=11.5 510=11.6 515=11.7 520=11.8 "
    "525=12.0 530=12.1 535=12.2 545=12.3 550=12.4 555=12.5 560=12.6 570=12.8 575=12.9 580=13.0"
)
_CUDA_OF_BRANCH = {int(branch): cuda for branch, cuda in (entry.split("=") for entry in _DRIVERS.split())}


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _spellings(model: str) -> list[str]:
    """With and without a GTX or RTX that tells nothing apart."""
    is_plain = re.fullmatch(r"[GR]TX (A\d+|\d+[5-9]0( .*)?|\d+ Ada)", model)
    return [model.lower(), model[4:].lower()] if is_plain else [model.lower()]


_BY_SPELLING = {_squashed(spelling): model for model in MODELS for spelling in _spellings(model)}
_LONGEST_FIRST = sorted((spelling for model in MODELS for spelling in _spellings(model)), key=len, reverse=True)
MODEL_PATTERN = "|".join(spelling.replace(" ", "[ _-]?") for spelling in _LONGEST_FIRST)
_MAKER = r"(?:nvidia|tesla|geforce|quadro|gpu)*"
_MODEL = re.compile(rf"(?<![a-z0-9]){_MAKER}({MODEL_PATTERN})(?!\d|x(?![a-z0-9])|[gm]b)")
_GENERATION = re.compile(rf"(?<![a-z])({'|'.join(GENERATIONS).lower()})(?![a-z])")
_SIZE_IN_A_NAME = re.compile(r"(?<![a-z\d.])(\d{1,3}) ?gb?(?![a-z0-9.])")


@dataclass(frozen=True)
class Spec:
    """Whatever is None or empty is unknown. Where there are several values, it is one of them."""

    name: str | None
    model: str | None
    generation: str | None
    capabilities: tuple[Version, ...]
    sizes: tuple[int, ...]  # in GB, as sold
    cuda: Version | None  # the newest that its driver supports

    @cached_property
    def label(self) -> str:
        """A100 40 GB"""
        name = self.model or (self.name or "unknown model").removeprefix("NVIDIA ")[:32]
        return f"{name} {self.sizes[0]} GB" if len(self.sizes) == 1 else name

    @property
    def worth(self) -> tuple[tuple[int, ...], tuple[Version, ...]]:
        return self.sizes[:1], self.capabilities[:1]


@lru_cache(4096)
def spec_of(name: str | None, mib: int | None = None, capability: str | None = None, cuda: str | None = None) -> Spec:
    """`name` is a driver's, or a Slurm GRES type, or a node's features joined by commas."""
    text = (name or "").lower()
    model = model_named(found[1]) if (found := _MODEL.search(text)) else None
    named = found[1].title() if (found := _GENERATION.search(text)) else None
    if model and named:
        model = of_generation(model, named) or model
    listed, sizes = MODELS[model] if model else (None, ())
    capabilities: tuple[Version, ...] = ()
    if known := version(capability) if capability else listed:
        capabilities = (known,)
    elif named:
        capabilities = GENERATIONS[named]
    generation = _generation_of(capabilities[0]) if capabilities else None
    if mib:
        sizes = (size_as_sold(mib),)
    elif stated := sizes_in(text):
        largest = max(sizes_sold(model, generation) or _SIZES)  # a GH200 names its host's memory
        sizes = tuple(size for size in stated if size <= largest)[:1] or sizes
    return Spec(name, model, generation, capabilities, sizes, version(cuda) if cuda else None)


def _generation_of(capability: Version) -> str | None:
    return next((name for name, (first, last) in GENERATIONS.items() if first <= capability <= last), None)


def sizes_in(name: str) -> list[int]:
    return list(map(int, _SIZE_IN_A_NAME.findall(name)))


def sizes_sold(model: str | None, generation: str | None) -> set[int]:
    """Of the model, or else of any card of the generation."""
    if model:
        return set(MODELS[model][1])
    return {size for listed, sizes in MODELS.values() if _generation_of(listed) == generation for size in sizes}


def of_generation(model: str, generation: str) -> str | None:
    """Names come round again: a Maxwell "Titan X" is the GTX Titan X, and an Ada "RTX 6000" the RTX 6000 Ada."""
    namesakes = model, f"GTX {model}", model.removeprefix("GTX "), f"{model} Ada", model.replace("RTX", "RTX Pro")
    return next((name for name in namesakes if name in MODELS and _generation_of(MODELS[name][0]) == generation), None)


def model_named(spelling: str) -> str | None:
    return _BY_SPELLING.get(_squashed(spelling))


def is_a(model: str, family: str) -> bool:
    """A V100S will do for a V100, a K20X for a K20 and an RTX 2080 Ti for an RTX 2080, but not the reverse."""
    return model.startswith(family) and model.removeprefix(family) in ("", "S", "X", " Ti", " Super", " Ti Super")


def size_as_sold(mib: int) -> int:
    return next((size for size in _SIZES if _LEAST_SHOWN * size <= mib / 1024 <= size), round(mib / 1024))


def version(text: str) -> Version:
    major, _, minor = text.partition(".")
    return int(major), int(minor or 0)


def toolkits_for(capability: Version) -> tuple[Version, Version | None]:
    return _TOOLKITS[max(since for since in _TOOLKITS if since <= capability)]


def cuda_of_driver(driver: str | None) -> str | None:
    """For an agent that reports only the driver's own version."""
    branch = int(found[0]) if (found := re.match(r"[0-9]{3}(?=\.)", driver or "")) else 0
    return _CUDA_OF_BRANCH.get(max((since for since in _CUDA_OF_BRANCH if since <= branch), default=0))
