"""The settings as flags."""

import argparse
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.perception.default_model import with_model
from zsoc_ros.settings import DECLARATIONS, MEMORY_SETTINGS, Settings, changed
from zsoc_ros.sources.user_files import read_parameters

ENCODER_SETTINGS = (
    *("model", "device", "half_precision", "runtime", "threads", "template"),
    *("model_dir", "cache_dir", "cache_max_mb", "offline"),
)
_PREFIX = "setting_"


class _OwnFlagsFirst(argparse.HelpFormatter):
    """The usage line has one entry for all the settings, which would else fill the first screen."""

    def add_usage(
        self,
        usage: str | None,
        actions: Iterable[argparse.Action],
        groups: Iterable[Any],
        prefix: str | None = None,
    ) -> None:
        own = [action for action in actions if not action.dest.startswith(_PREFIX)]
        any_setting = argparse.Action(["--SETTING"], "value")
        super().add_usage(usage, [*own, any_setting], groups, prefix)


def add_settings(
    parser: argparse.ArgumentParser, *, without: Collection[str] = (), remembers: bool = False
) -> None:
    """Add `--config` and a flag for each setting, but those that the verb defines or ignores."""
    parser.formatter_class = _OwnFlagsFirst
    group = parser.add_argument_group("settings", "As for the node; see docs/settings.md.")
    group.add_argument(
        "--config", type=Path, metavar="FILE", help="The node's parameter file. Flags win over it."
    )
    for name, declaration in DECLARATIONS.items():
        if declaration.node_only or name in without or (name in MEMORY_SETTINGS and not remembers):
            continue
        options: dict[str, Any] = {"metavar": "|".join(declaration.choices) or name.upper()}
        if declaration.is_switch:
            options = {"action": argparse.BooleanOptionalAction}
        elif declaration.type == tuple[str, ...]:
            options |= {"action": "extend", "nargs": "+"}
        default = "" if declaration.default in ("", (), None) else f" ({declaration.default})"
        group.add_argument(
            "--" + name.replace("_", "-"),
            dest=_PREFIX + name,
            help=(declaration.description + default).replace("%", "%%"),
            **options,
        )


def settings_from(arguments: argparse.Namespace, *, prepares: bool = False) -> Settings:
    settings = Settings()
    if arguments.config:
        values = read_parameters(arguments.config)
        try:
            settings = changed(settings, values)
        except ZsocError as error:
            raise ZsocError(f"{arguments.config}: {error}") from error
    return with_model(changed(settings, given_flags(arguments)), prepares=prepares)


def given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that are on the command line, unchecked."""
    return {
        key.removeprefix(_PREFIX): ",".join(value) if isinstance(value, list) else value
        for key, value in vars(arguments).items()
        if key.startswith(_PREFIX) and value is not None
    }
