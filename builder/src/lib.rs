//! Compiles a dynpar kernel crate to PTX and checked cubins from build.rs.
