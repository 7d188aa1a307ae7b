# SPDX-License-Identifier: LGPL-2.1-or-later
"""The models that test the gst-tpu command."""


def models() -> dict[str, bytes]:
    return {}
