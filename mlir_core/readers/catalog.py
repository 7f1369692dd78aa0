"""The real data sets that are known by name: whose they are, and where they are looked for."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from mlir_core import store


def data_folder() -> Path:
    """Where downloaded data sets are kept."""
    return Path(os.environ.get("MLIR_DATA") or store.folder() / "datasets").expanduser()


@dataclass(frozen=True)
class PublicSet:
    name: str
    title: str
    domains: list[str]
    classes: int
    rows: int
    credit: str
    terms: str
    host: str = ""  # "" if none is dependable
    location: str = ""  # on that host
    revision: str = "main"  # on the hub

    @property
    def folder(self) -> Path:
        """Its folder under MLIR_DATA, in our spelling or DomainBed's (office_home). It may not exist."""
        root = data_folder()
        return next((child for child in sorted(root.glob("*/")) if _plain(child.name) == self.name), root / self.name)

    @property
    def by_hand(self) -> str:
        layout = "the .1D files and the phenotype table" if self.name == "abide" else "it, as domain/class/image,"
        return (
            f"To supply it by hand, put {layout} in a folder named {self.name} inside the folder that MLIR_DATA names "
            "(by default, datasets in the cache), or give that folder's path as the data."
        )

    @property
    def how_to_get(self) -> str:
        fetch = (
            f"Run `mlir-dg download {self.name}`, or use the Data page." if self.host else "It has no dependable host."
        )
        what = "images" if self.domains else "data"
        return f"This needs the {self.title} {what}, which are not on this computer. {fetch} {self.by_hand}"


HUB = "https://huggingface.co"
RESEARCH = "For non-commercial research and teaching. The images belong to their owners; do not redistribute them."
PUBLIC = {
    public.name: public
    for public in [
        PublicSet(
            "pacs",
            "PACS",
            ["art_painting", "cartoon", "photo", "sketch"],
            7,
            9_991,
            "Li, Yang, Song and Hospedales, ICCV 2017",
            RESEARCH,
            HUB,
            "flwrlabs/pacs",
            "394113073258ead631f617d2e13bb377c0715c4b",
        ),
        PublicSet(
            "vlcs",
            "VLCS",
            ["Caltech101", "LabelMe", "SUN09", "VOC2007"],
            5,
            10_729,
            "Fang, Xu and Rockmore, ICCV 2013",
            RESEARCH,
        ),
        PublicSet(
            "officehome",
            "OfficeHome",
            ["Art", "Clipart", "Product", "Real World"],
            65,
            15_588,
            "Venkateswara, Eusebio, Chakraborty and Panchanathan, CVPR 2017",
            RESEARCH,
            HUB,
            "flwrlabs/office-home",
        ),
        PublicSet(
            "terraincognita",
            "TerraIncognita",
            ["location_38", "location_43", "location_46", "location_100"],
            10,
            24_330,
            "Beery, Van Horn and Perona, ECCV 2018",
            "From Caltech Camera Traps; its page at lila.science gives the licence.",
            "https://storage.googleapis.com",
            "public-datasets-lila/caltechcameratraps",
        ),
        PublicSet(
            "domainnet",
            "DomainNet",
            ["clipart", "infograph", "painting", "quickdraw", "real", "sketch"],
            345,
            586_575,
            "Peng et al., ICCV 2019",
            f"{RESEARCH} The download is 18.5 GB.",
            HUB,
            "wltjr1007/DomainNet",
        ),
        PublicSet(
            "abide",
            "ABIDE",
            [],
            2,
            1_035,
            "Di Martino et al. 2014; preprocessed by Craddock et al. 2013",
            "For non-commercial research, under CC BY-NC-SA. Credit ABIDE and the Preprocessed Connectomes Project.",
            "https://s3.amazonaws.com",
            "fcp-indi/data/Projects/ABIDE_Initiative",
        ),
    ]
}


@dataclass(frozen=True)
class SmallSet:
    """A real data set that is downloaded from its publisher at first use. The gallery has its results."""

    about: str
    credit: str
    terms: str
    source: str  # the name by which it is downloaded
    path: str  # of its file, in the folder of data sets

    @property
    def file(self) -> Path:
        """It is looked for under MLIR_DATA first, and then in the cache. It may not exist."""
        places = [data_folder() / self.path, store.folder() / "datasets" / self.path]
        return next((file for file in places if file.is_file()), places[0])


MNIST = "MNIST: LeCun, Cortes and Burges"
SMALL = {
    "rotated-mnist": SmallSet(
        "Handwritten digits, turned by 0° to 75° in six domains.",
        f"{MNIST}. Rotated MNIST: Ghifary et al. 2015",
        "CC BY-SA 3.0.",
        "mnist",
        "mnist/digits.npz",
    ),
    "colored-mnist": SmallSet(
        "Is the digit below 5? A quarter of the labels are wrong, and the colour agrees with the label 80%, 90% and, "
        "in the reversed domain, 10% of the time.",
        f"{MNIST}. Colored MNIST: Arjovsky et al. 2019",
        "CC BY-SA 3.0.",
        "mnist",
        "mnist/digits.npz",
    ),
    "heart": SmallSet(
        "Heart disease in 920 patients of four hospitals.",
        "Janosi, Steinbrunn, Pfisterer and Detrano; UCI, doi:10.24432/C52P4X",
        "CC BY 4.0.",
        "heart",
        "heart-disease/heart.csv",
    ),
}


def credit(name: str | None) -> str:
    """Whose a named set is, and on what terms; nothing for a generated set or a user's own."""
    known = SMALL.get(name or "") or PUBLIC.get(name or "")
    return f"{known.credit}. {known.terms}" if known else ""


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def public_set(name: str) -> PublicSet | None:
    return PUBLIC.get(_plain(name))
