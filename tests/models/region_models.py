# SPDX-License-Identifier: LGPL-2.1-or-later
"""The models that test cascades, tiles and zones."""


def models() -> dict[str, bytes]:
    return {}
