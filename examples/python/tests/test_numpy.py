"""NumPy arrays, on the CPU back end. These need no GPU."""

import subprocess
import sys
import unittest
from pathlib import Path

import dynpar_sparse
import numpy as np
from contract import Contract


class TestNumPy(Contract, unittest.TestCase):
    SCALE = 13
    upload = download = staticmethod(np.asarray)

    def test_the_import_needs_no_array_library(self):
        program = "import sys, dynpar_sparse; print({'torch', 'cupy', 'numpy'} & set(sys.modules))"
        # From here the child imports this copy of the package, and not the sources, which lack the library.
        folder = Path(dynpar_sparse.__file__).parents[1]
        printed = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
        self.assertEqual(printed, "set()\n")


if __name__ == "__main__":
    unittest.main()
