"""NumPy arrays, on the CPU back end. These need no GPU."""

import subprocess
import sys
import unittest

import numpy as np
from contract import Contract


class TestNumPy(Contract, unittest.TestCase):
    SCALE = 13
    upload = download = staticmethod(np.asarray)

    def test_the_import_needs_no_array_library(self):
        program = "import sys, dynpar_sparse; print({'torch', 'cupy', 'numpy'} & set(sys.modules))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", program], text=True), "set()\n")


if __name__ == "__main__":
    unittest.main()
