"""scripts/check-layers."""

import pytest

from support.machine import ROOT


def check(sandbox, file, text, expect):
    for name, content in (("cli/command.h", ""), (file, text)):
        path = sandbox.work / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return sandbox.run(ROOT / "scripts/check-layers", "src", expect=expect).stderr


def test_includes_may_point_down(sandbox):
    text = '#include "base/error.h"\n#include "formats/zip.h"\n#include <net/if.h>\n'
    assert check(sandbox, "formats/nettrace/reader.c", text, expect=0) == ""


@pytest.mark.parametrize(
    ("file", "include", "message"),
    [
        ("base/a.c", '"model/event.h"', "src/base/a.c:2: base may not include model/event.h"),
        ("analysis/findings/a.h", '"formats/zip.h"', "analysis may not include formats/zip.h"),
        ("fleet/a.c", '"monitor/rule.h"', "fleet may not include monitor/rule.h"),
        ("base/a.c", "<cli/command.h>", "base may not include cli/command.h"),
        ("base/a.c", '"../cli/command.h"', "from the top of the source folder"),
        ("misc/a.c", '"base/error.h"', "'misc' is not a layer"),
    ],
)
def test_a_wrong_include_fails(sandbox, file, include, message):
    assert message in check(sandbox, file, f"// a module\n#include {include}\n", expect=1)
