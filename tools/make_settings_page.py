"""Prints docs/settings.md from the settings' declaration.

./run python tools/make_settings_page.py > docs/settings.md
"""

from zsoc_ros.core.declarations import AUTO, Declaration
from zsoc_ros.settings import DECLARATIONS

INTRODUCTION = """\
# Settings

<!-- Made by tools/make_settings_page.py from zsoc_ros/settings.py. -->

Each setting is a ROS parameter, a flag (`--min-score`, `--no-guard`) and a keyword of `Settings`.
`--config FILE` reads the node's own parameter file, and flags win over it.

A *live* setting can be changed with `ros2 param set`, and the others are read-only. A *node*
setting has no flag. A bad value stops the start. An unknown name is an error for `zsoc`, and a
warning for the node, whose file may serve other nodes too.

`--config` takes the sections that ROS would give the node named `zsoc`, or else the one whose
parameters are mostly these settings. A flat file of `name: value` lines works too.

| Setting | Default | Values | | Meaning |
|---|---|---|---|---|"""


def row(setting: Declaration) -> str:
    default = AUTO if setting.default is None else setting.default
    if isinstance(default, bool):
        default = str(default).lower()
    values = ", ".join(f"`{choice}`" for choice in setting.choices)
    if setting.limits:
        values = "{:g} to {:g}".format(*setting.limits)
    kind = ", ".join(["live"] * setting.live + ["node"] * setting.node_only)
    cells = f"`{setting.name}`", "" if default in ("", ()) else f"`{default}`", values, kind
    return f"| {' | '.join(cells)} | {setting.description} |"


if __name__ == "__main__":
    print(INTRODUCTION, *map(row, DECLARATIONS.values()), sep="\n")
