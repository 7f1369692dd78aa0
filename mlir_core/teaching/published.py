"""Tables 2 to 4 of Jia and Zhang (2022), as published: accuracy in percent, with ResNet-50 fine-tuned."""

import pandas as pd

TABLES = {
    "Table 2": pd.DataFrame(
        [
            ("MASF (quoted)", 82.7, None, None, None, None, None),
            ("DMG (quoted)", 83.4, None, None, None, 43.6, None),
            ("DILU (quoted)", 85.5, None, 66.4, None, None, None),
            ("ERM", 85.5, 77.5, 66.5, 46.1, 40.9, 63.3),
            ("IRM", 83.5, 78.6, 64.3, 47.6, 33.9, 61.6),
            ("DANN", 83.6, 78.6, 65.9, 46.7, 38.3, 62.6),
            ("CDANN", 82.6, 77.5, 65.7, 45.8, 38.3, 60.2),
            ("CORAL", 86.2, 78.8, 68.7, 47.7, 41.5, 64.5),
            ("MMD", 84.7, 77.5, 66.4, 42.2, 23.4, 58.8),
            ("MLDG", 84.9, 77.2, 66.8, 47.8, 41.2, 63.6),
            ("SagNet", 86.3, 77.8, 68.1, 48.6, 40.3, 64.2),
            ("MetaReg", 84.2, 76.7, 67.6, 48.2, 43.4, 64.0),
            ("Bilevel", 86.8, 80.7, 69.8, 51.0, 44.2, 66.5),
        ],
        columns=["Published, fine-tuned", "PACS", "VLCS", "OfficeHome", "TerraIncognita", "DomainNet", "Average"],
    ),
    "Table 3": pd.DataFrame(
        [
            ("Invariance", 84.7, 41.2, 63.0),
            ("Bilevel, task inside", 85.5, 41.7, 63.6),
            ("Bilevel, task outside", 85.9, 40.8, 63.4),
            ("Bilevel", 86.8, 44.2, 65.5),
        ],
        columns=["Published, fine-tuned", "PACS", "DomainNet", "Average"],
    ),
    "Table 4": pd.DataFrame(
        [
            ("MLDG", 84.9, 41.2, 63.1),
            ("MetaReg", 84.2, 43.4, 63.8),
            ("Bilevel as MLDG", 86.1, 42.8, 64.5),
            ("Bilevel as MetaReg", 85.5, 43.7, 64.6),
            ("Bilevel", 86.8, 44.2, 65.5),
        ],
        columns=["Published, fine-tuned", "PACS", "DomainNet", "Average"],
    ),
}
