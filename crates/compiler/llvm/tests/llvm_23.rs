//! The wrapper under libLLVM 23. Each version has its own executable, since two versions in one
//! process can need different versions of libstdc++.

mod suite;

const LLVM_MAJOR: u32 = 23;
