//! The procedural macros of dynpar-device.
