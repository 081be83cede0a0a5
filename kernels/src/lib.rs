//! The parent and child kernels of the dynpar demos.
