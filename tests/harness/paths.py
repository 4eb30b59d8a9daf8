import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SONDE = Path(os.environ.get("SONDE", ROOT / "build/bin/sonde"))
CACHE = ROOT / "build/test-programs"
