# SPDX-License-Identifier: LGPL-2.1-or-later
"""Zones, lines, classes and tiles, as users type them."""


def seeds() -> dict[str, list[bytes]]:
    texts = [
        "door: 100,50,200,400; yard: 0,50% 100%,50% 50%,100%",
        '\ufeff"a b" = [[100,50],[300,50],[300,300]]\r\n(300, 300), (100, 50)\r\n',
        "0.25,.1,0.5,0.5",
        "gate: 0,0.5 1,0.5",
        "t\u00fcr:\u00a025 %, 50px, 2e2PX, 50%",
        "-1e6,-1e6 1e6,1e6",
        ";".join(f"{10 * i},0,10,470" for i in range(64)),
        " ".join(f"{10 * i},{400 * (i % 2)}" for i in range(64)),
        "person, STRASSE; '7'\nall",
        "10%,90% 90%,90% 60%,30% 40%,30% = 7x30",
        "10,90 90,90 60,30 40,30 = 0,0 7,0 7.5,30 0,28",
        "3x2",
        "17 \u00d7 15",
    ]
    return {"zones": [text.encode() for text in texts]}
