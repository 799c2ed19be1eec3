//! Compiles cases for the simulator and for the host, and compares their answers.

use super::case::Case;
use crate::harness::{create_device, map_rows};
use anyhow::{Result, ensure};
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use warpomp_testkit::{TempDir, create_command, create_temp_dir, run_command};
use warpomp_toolchain::Llvm;

const KERNEL: &str = "define ptx_kernel void @kN(ptr %rows) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %before = mul i32 %block, %size
  %index = add i32 %before, %thread
  %row = getelementptr <4 x i64>, ptr %rows, i32 %index
  %values = load <4 x i64>, ptr %row, align 16
  %a = extractelement <4 x i64> %values, i32 0
  %b = extractelement <4 x i64> %values, i32 1
  %c = extractelement <4 x i64> %values, i32 2
  %result = call i64 @fN(i64 %a, i64 %b, i64 %c)
  store i64 %result, ptr %row
  ret void
}
";

fn emit_functions(cases: &[Case]) -> String {
    cases
        .iter()
        .enumerate()
        .map(|(index, case)| case.emit_function(index))
        .collect()
}

fn run_tool(llvm: &Llvm, name: &str, arguments: &[&str], input: &Path) -> Result<String> {
    Ok(run_command(
        create_command(llvm.find_tool(name)?)
            .arg(input)
            .args(arguments),
    )?
    .require_success()?
    .stdout)
}

/// The cases as PTX, with a kernel `kN` for each.
pub fn compile_for_device(
    cases: &[Case],
    major: u32,
    arch: &str,
    library: Option<&Path>,
) -> Result<String> {
    let (llvm, dir) = (Llvm::find(major)?, create_temp_dir()?);
    let file = dir.path().join("device.ll");
    let kernels: String = (0..cases.len())
        .map(|index| KERNEL.replace('N', &index.to_string()))
        .collect();
    std::fs::write(
        &file,
        emit_functions(cases).replace("@LIB", "@__nv_") + &kernels,
    )?;
    if let Some(library) = library {
        std::fs::write(
            &file,
            run_tool(
                &llvm,
                "llvm-link",
                &["-S", "--suppress-warnings", &library.to_string_lossy()],
                &file,
            )?,
        )?;
    }
    run_tool(
        &llvm,
        "llc",
        &[
            "-mtriple=nvptx64-nvidia-cuda",
            "-mcpu",
            arch,
            "-mattr=+ptx82",
            "-O1",
            "-o",
            "-",
        ],
        &file,
    )
}

/// The cases as a host library.
pub struct Host(
    *mut libc::c_void,
    #[expect(dead_code, reason = "it holds the library's file")] TempDir,
);

impl Host {
    pub fn compile(cases: &[Case]) -> Result<Self> {
        let dir = create_temp_dir()?;
        let (file, library) = (dir.path().join("host.ll"), dir.path().join("host.so"));
        std::fs::write(&file, emit_functions(cases).replace("@LIB", "@"))?;
        run_tool(
            &Llvm::find(22)?,
            "clang",
            &[
                "-w",
                "-O0",
                "-shared",
                "-fPIC",
                "-lm",
                "-o",
                &library.to_string_lossy(),
            ],
            &file,
        )?;
        // SAFETY: the path is a C string, and the library has no initialisers.
        let handle = unsafe {
            libc::dlopen(
                CString::new(library.as_os_str().as_bytes())?.as_ptr(),
                libc::RTLD_NOW,
            )
        };
        ensure!(!handle.is_null(), "cannot open {}", library.display());
        Ok(Self(handle, dir))
    }

    fn get_function(&self, index: usize) -> extern "C" fn(u64, u64, u64) -> u64 {
        let name = CString::new(format!("f{index}")).unwrap();
        // SAFETY: the library defines each `fN` with this signature, and is never closed.
        unsafe { std::mem::transmute(libc::dlsym(self.0, name.as_ptr())) }
    }

    /// Lists the cases in which a result is more than `ulps` from the host's.
    pub fn find_mismatches(&self, cases: &[Case], ptx: &str, ulps: u64) -> Result<Vec<String>> {
        let device = create_device();
        let module = device.load(&[ptx], &|_, _| None)?;
        let find_mismatch = |(index, case): (usize, &Case)| {
            let (rows, reference) = (case.generate_rows(), self.get_function(index));
            let results = map_rows(
                &device,
                &module.find_kernel(&format!("k{index}")).unwrap(),
                &rows,
            );
            let mut outcomes = rows
                .iter()
                .zip(results)
                .map(|(row, result)| (row, result, reference(row[0], row[1], row[2])));
            let (row, result, expected) =
                outcomes.find(|(_, result, expected)| result.abs_diff(*expected) > ulps)?;
            Some(format!(
                "{} on {row:x?} gives {result:#x}, not {expected:#x}",
                case.code
            ))
        };
        Ok(cases.iter().enumerate().filter_map(find_mismatch).collect())
    }
}
