"""torch.version.cuda, by which builds decide whether to compile their kernels."""

import os
from types import ModuleType


def install(torch: ModuleType) -> None:
    # Only for builds. PyTorch itself would take it for a sign of cuDNN and the rest.
    if os.environ.get("SONDE_BUILD"):
        vars(torch.version)["cuda"] = "12.4"
