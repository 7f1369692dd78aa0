"""The public data sets that are known by name, and where they are looked for."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from mlir_core import store


@dataclass(frozen=True)
class Known:
    name: str
    title: str
    domains: list[str]
    classes: int
    rows: int
    credit: str
    terms: str
    host: str = ""  # "" if none is dependable
    location: str = ""  # on that host

    @property
    def folder(self) -> Path:
        """Its folder under MLIR_DATA, in our spelling or DomainBed's (office_home). It may not exist."""
        root = Path(os.environ.get("MLIR_DATA") or store.folder() / "datasets").expanduser()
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
        return f"This needs the {self.title} data, which are not on this computer. {fetch} {self.by_hand}"


HUB = "https://huggingface.co"
RESEARCH = "For non-commercial research and teaching. The images belong to their owners; do not redistribute them."
KNOWN = {
    known.name: known
    for known in [
        Known("pacs", "PACS", ["art_painting", "cartoon", "photo", "sketch"], 7, 9_991,
              "Li, Yang, Song and Hospedales, ICCV 2017", RESEARCH, HUB, "flwrlabs/pacs"),
        Known("vlcs", "VLCS", ["Caltech101", "LabelMe", "SUN09", "VOC2007"], 5, 10_729,
              "Fang, Xu and Rockmore, ICCV 2013", RESEARCH),
        Known("officehome", "OfficeHome", ["Art", "Clipart", "Product", "Real World"], 65, 15_588,
              "Venkateswara, Eusebio, Chakraborty and Panchanathan, CVPR 2017", RESEARCH, HUB, "flwrlabs/office-home"),
        Known("terraincognita", "TerraIncognita", ["location_38", "location_43", "location_46", "location_100"], 10,
              24_788, "Beery, Van Horn and Perona, ECCV 2018",
              "From Caltech Camera Traps; its page at lila.science gives the licence.",
              "https://storage.googleapis.com", "public-datasets-lila/caltechcameratraps"),
        Known("domainnet", "DomainNet", ["clipart", "infograph", "painting", "quickdraw", "real", "sketch"], 345,
              586_575, "Peng et al., ICCV 2019", f"{RESEARCH} The download is 18.5 GB.", HUB, "wltjr1007/DomainNet"),
        Known("abide", "ABIDE", [], 2, 1_035, "Di Martino et al. 2014; preprocessed by Craddock et al. 2013",
              "For non-commercial research, under CC BY-NC-SA. Credit ABIDE and the Preprocessed Connectomes Project.",
              "https://s3.amazonaws.com", "fcp-indi/data/Projects/ABIDE_Initiative"),
    ]
}  # fmt: skip


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def known(name: str) -> Known | None:
    return KNOWN.get(_plain(name))
