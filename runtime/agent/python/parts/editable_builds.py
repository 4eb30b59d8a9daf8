"""Keeps a debug build when meson-python rebuilds an editable package at its import."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helper import call_part


def expect_loader(name, sondes_process):
    # type: (str, int) -> None
    sonde = os.path.realpath("/proc/" + str(sondes_process) + "/exe")

    def build_through_sonde():
        # type: () -> None
        for finder in sys.meta_path:
            own = getattr(finder, "__dict__", {}) if type(finder).__module__ == name else {}
            if "_build_cmd" in own and os.path.exists(own["_build_path"] + "/.sonde-build"):
                own["_build_cmd"] = [sonde, "build", "--again", *own["_build_cmd"]]

    if os.access(sonde, os.X_OK):
        call_part("imports", "after_import", name, build_through_sonde)
