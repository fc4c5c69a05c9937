import runpy
from pathlib import Path

from conftest import ROOT


def test_an_include_that_breaks_the_order_of_the_layers_is_found():
    files = {
        "src/CMakeLists.txt": "muzero_folder(low)\nmuzero_folder(high)\n",
        "src/low/a.h": '#include "muzero/game.h"\n#include "high/b.h"\n',
        "src/high/b.h": '#include "low/a.h"\n#include "tool/d.h"\n',
        "tools/CMakeLists.txt": "muzero_tool(tool STATIC)\n",
        "tools/tool/d.h": '#include "high/b.h"\n',
        "src/stray/c.h": "",
        "cli/e.cc": 'open("/proc/self/maps");',
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert runpy.run_path(ROOT / "scripts/check_layers.py")["faults"](Path()) == [
        "cli/e.cc has '\"/proc/', which only src/core/system.cc may have",
        "src/low/a.h may not include high/",
        "src/high/b.h may not include tool/",
        "src/stray is not in src/CMakeLists.txt",
    ]
