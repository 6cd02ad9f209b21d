"""The options that limit a person's access, which `enroll` and `users set` share."""

from typing import Annotated

import typer

From = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="First day or moment of access, or `none`.")
]
Until = Annotated[
    str | None, typer.Option("--until", metavar="DATE", help="Last day or moment of access, or `none`.")
]
Schedule = Annotated[
    str | None, typer.Option("--schedule", help="Such as 'mon-fri 08:00-18:00; sat 09:00-13:00', or `none`.")
]
Account = Annotated[str | None, typer.Option("--account", help="The login that the eye may open, or `none`.")]
Doors = Annotated[str | None, typer.Option("--doors", help="Device ids with commas between, or `all`.")]


def given(**limits: str | None) -> dict[str, str]:
    if str(limits.get("schedule")).strip().lower() == "always":  # as `users show` puts it
        limits["schedule"] = "none"
    return {name: text for name, text in limits.items() if text is not None}
