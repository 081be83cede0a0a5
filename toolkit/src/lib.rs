//! Finds the CUDA toolkit and reads its files and messages for dynpar.
