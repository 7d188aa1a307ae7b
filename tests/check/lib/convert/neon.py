# SPDX-License-Identifier: LGPL-2.1-or-later
"""The NEON kernels under emulation. Takes kernels-main.c's native build, qemu, and its AArch64 build."""

import sys
import unittest

from tpu_test import main, run

PROGRAMS = sys.argv[1:]
del sys.argv[1:]


class Neon(unittest.TestCase):
    def test_neon_gives_the_bits_of_plain_c_and_of_this_machine(self):
        if not PROGRAMS:
            self.skipTest("NEON is checked with aarch64-linux-gnu-gcc and qemu-aarch64")
        native, qemu, emulated = PROGRAMS
        kernels, *checks = run(qemu, emulated).stdout.splitlines()
        self.assertEqual(kernels, "NEON")
        self.assertTrue(checks)
        for name, seed, _ in map(str.split, checks):
            self.assertEqual(seed, "-1", f"{name} differs from plain C on seed {seed}")
        self.assertEqual(checks, run(native).stdout.splitlines()[1:])


if __name__ == "__main__":
    main()
