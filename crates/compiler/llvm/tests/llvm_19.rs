//! The wrapper under libLLVM 19. Each version has its own executable, since two versions in one
//! process can need different versions of libstdc++.

mod suite;

const LLVM_MAJOR: u32 = 19;
