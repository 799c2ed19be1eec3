//! An LLVM installation: clang, flang, the bitcode tools and the host OpenMP libraries.

use std::env::consts::ARCH;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::{find_on_path, get_data_dir, get_install_prefix};

/// The major versions whose OpenMP ABI the runtime implements.
pub const SUPPORTED_LLVM: RangeInclusive<u32> = 19..=23;

/// The versions that set-up installs, and that the tests use.
pub const TESTED_LLVM: [u32; 3] = [DEFAULT_LLVM, 19, 23];

/// The version used unless another is selected, if it is installed.
pub const DEFAULT_LLVM: u32 = 22;

/// Those whose flang is supported too.
pub const SUPPORTED_FLANG: RangeInclusive<u32> = 22..=23;

/// LLVM's library for host parallelism.
pub const LIBOMP: &str = "libomp.so";

/// LLVM's host runtime for offload.
pub const LIBOMPTARGET: &str = "libomptarget.so";

/// An installation of a supported LLVM version.
#[derive(Clone, Debug)]
pub struct Llvm {
    /// The major version.
    pub major: u32,
    /// The directory above `bin` and `lib`.
    pub prefix: PathBuf,
}

/// Where a program's host side finds OpenMP.
#[derive(Clone, Debug)]
pub struct HostOpenMp {
    /// Holds `omp.h`; `None` if that is among clang's own headers.
    pub include_dir: Option<PathBuf>,
    /// Holds the library that was requested.
    pub library_dir: PathBuf,
}

impl Llvm {
    /// The first installation of this version on `PATH`, else Debian's, else set-up's.
    pub fn find(major: u32) -> Result<Self> {
        require_supported(major)?;
        find_on_path(&format!("clang-{major}"))
            .chain(find_on_path("clang"))
            .filter_map(get_install_prefix)
            .chain([
                get_debian_prefix(major),
                get_data_dir().join(format!("llvm-{major}")),
            ])
            .filter_map(|prefix| Self::from_prefix(&prefix).ok())
            .find(|llvm| llvm.major == major)
            .with_context(|| {
                format!(
                    "clang {major} is not on PATH: {}",
                    get_setup_hint(major, "clang")
                )
            })
    }

    /// [`DEFAULT_LLVM`] if it is installed, else the newest supported version that is.
    pub fn find_default() -> Result<Self> {
        Self::find(DEFAULT_LLVM).or_else(|error| {
            if let Some(llvm) = SUPPORTED_LLVM
                .rev()
                .find_map(|major| Self::find(major).ok())
            {
                return Ok(llvm);
            }
            let prefix = find_on_path("clang").find_map(get_install_prefix);
            match prefix.and_then(|prefix| Self::from_prefix(&prefix).err()) {
                Some(reason) => bail!("{error} (the clang on PATH is in {reason:#})"),
                None => Err(error),
            }
        })
    }

    /// The installation that holds `prefix/bin/clang`.
    pub fn from_prefix(prefix: &Path) -> Result<Self> {
        let describe_error = || format!("{} has no bin/clang", prefix.display());
        let prefix = get_install_prefix(prefix.join("bin/clang")).with_context(describe_error)?;
        let major = detect_major_version(&prefix)
            .with_context(|| format!("{} has no lib/clang/VERSION", prefix.display()))?;
        require_supported(major).with_context(|| prefix.display().to_string())?;
        Ok(Self { major, prefix })
    }

    /// The directory of `clang`, `opt`, `llc` and the rest.
    pub fn bin_dir(&self) -> PathBuf {
        self.prefix.join("bin")
    }

    /// A tool of this installation, such as `clang++`, `flang` or `opt`.
    pub fn find_tool(&self, name: &str) -> Result<PathBuf> {
        let tool = self.bin_dir().join(name);
        ensure!(
            tool.is_file(),
            "{} is missing: {}",
            tool.display(),
            get_setup_hint(self.major, name)
        );
        Ok(tool)
    }

    /// flang, if this version's is supported.
    pub fn find_flang(&self) -> Result<PathBuf> {
        ensure!(
            SUPPORTED_FLANG.contains(&self.major),
            "Fortran needs flang 22 or 23, not LLVM {}",
            self.major
        );
        self.find_tool("flang")
    }

    /// The libLLVM shared library of this major version, which the link step loads at run time:
    /// the installation's own, else the one that set-up installed. Starts no process.
    pub fn find_shared_library(&self) -> Result<PathBuf> {
        self.find_shared_library_with(&get_data_dir())
    }

    fn find_shared_library_with(&self, data_dir: &Path) -> Result<PathBuf> {
        let major = self.major;
        let mut dirs = self.list_library_dirs().to_vec();
        if self.prefix == get_debian_prefix(major) {
            // Without llvm-NN-dev, Debian may have no link to it under the prefix.
            dirs.push(format!("/usr/lib/{ARCH}-linux-gnu").into());
        }
        dirs.push(data_dir.join(format!("libllvm-{major}/lib")));
        // Only these names state the version: `libLLVM.so` may be that of another LLVM.
        let names = [
            format!("libLLVM.so.{major}.1"),
            format!("libLLVM-{major}.so"),
        ];
        dirs.iter()
            .flat_map(|dir| names.iter().map(|name| dir.join(name)))
            .find(|library| library.is_file())
            .with_context(|| {
                format!(
                    "{} has no shared library {}, which the link step needs: run `warpomp setup libllvm{major}`",
                    self.prefix.display(),
                    names[0]
                )
            })
    }

    fn list_library_dirs(&self) -> [PathBuf; 3] {
        ["lib", "lib64", &format!("lib/{ARCH}-unknown-linux-gnu")].map(|dir| self.prefix.join(dir))
    }

    /// The host OpenMP headers of this version, and the directory of `library`: [`LIBOMP`] or
    /// [`LIBOMPTARGET`]. `LIBRARY_PATH` is ignored.
    pub fn find_host_openmp(&self, library: &str) -> Result<HostOpenMp> {
        self.find_host_openmp_with(library, &get_data_dir())
    }

    fn find_host_openmp_with(&self, library: &str, data_dir: &Path) -> Result<HostOpenMp> {
        let major = self.major;
        let setup_prefix = data_dir.join(format!("llvm-{major}"));
        let libomp_prefix = data_dir.join(format!("libomp-{major}"));
        let find_dir_with =
            |file: &str, dirs: &[PathBuf]| match dirs.iter().find(|dir| dir.join(file).is_file()) {
                Some(dir) => Ok(dir.clone()),
                None => bail!(
                    "{} has no {file}: {}",
                    self.prefix.display(),
                    get_setup_hint(major, file)
                ),
            };
        let resource_include_dir = self.prefix.join(format!("lib/clang/{major}/include"));
        let include_dir = find_dir_with(
            "omp.h",
            &[
                resource_include_dir.clone(),
                self.prefix.join("include"),
                libomp_prefix.join("include"),
                setup_prefix.join("include"),
            ],
        )?;
        let mut library_dirs = self.list_library_dirs().to_vec();
        library_dirs.push(libomp_prefix.join("lib"));
        // conda-forge has no libomptarget.
        library_dirs.push(setup_prefix.join("lib"));
        // conda's linker cannot resolve the dependencies of Debian's libomptarget in its sysroot.
        if !self.prefix.join("conda-meta").is_dir() {
            library_dirs.push(get_debian_prefix(major).join("lib"));
        }
        let library_dir = find_dir_with(library, &library_dirs)?;
        Ok(HostOpenMp {
            include_dir: (include_dir != resource_include_dir).then_some(include_dir),
            library_dir,
        })
    }
}

/// From the name that `bin/clang` links to, else from the directory of clang's own headers. Running
/// `clang --version` would add clang's start-up time to every compilation.
fn detect_major_version(prefix: &Path) -> Option<u32> {
    let link = prefix.join("bin/clang").read_link().unwrap_or_default();
    let linked_version = link
        .to_str()
        .and_then(|name| name.rsplit_once("clang-")?.1.parse().ok());
    linked_version.or_else(|| {
        let headers = prefix.join("lib/clang").read_dir().ok()?;
        let versions = headers.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        versions
            .filter_map(|version| version.split('.').next()?.parse().ok())
            .max()
    })
}

fn get_debian_prefix(major: u32) -> PathBuf {
    format!("/usr/lib/llvm-{major}").into()
}

fn require_supported(major: u32) -> Result<()> {
    let (oldest, newest) = SUPPORTED_LLVM.into_inner();
    ensure!(
        major <= newest,
        "LLVM {major} is not supported: it is newer than this release of warpomp, which works with \
         LLVM {oldest} to {newest}; upgrade warpomp, or run `warpomp setup llvm{newest}` and pass \
         `--llvm {newest}`"
    );
    ensure!(
        major >= oldest,
        "LLVM {major} is not supported: warpomp works with LLVM {oldest} to {newest}"
    );
    Ok(())
}

fn get_setup_hint(major: u32, missing_file: &str) -> String {
    match (major, missing_file) {
        (19, _) => "run `warpomp setup llvm19`".into(),
        (22, LIBOMPTARGET) => "run `warpomp setup libomptarget`".into(),
        (22, "flang") => "run `warpomp setup flang`".into(),
        (22, _) => "run `warpomp setup clang`".into(),
        (_, LIBOMPTARGET) => format!(
            "set-up has none for LLVM {major}; pass `--host-runtime warpomp`, or select an LLVM \
             that has it with `--llvm`"
        ),
        (23, _) => "run `warpomp setup llvm23`".into(),
        _ => format!(
            "load a module of LLVM {major}, or install conda-forge's clangxx, clang-tools, \
             llvm-tools and llvm-openmp of that version"
        ),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn shared_library_is_the_installations_own_before_that_of_setup() -> Result<()> {
        for major in SUPPORTED_LLVM {
            let root = tempfile::tempdir()?;
            let llvm = Llvm {
                major,
                prefix: root.path().join("prefix"),
            };
            let data_dir = root.path().join("data");
            let create_file = |name: &str| {
                let file = root.path().join(name);
                fs::create_dir_all(file.with_file_name(""))?;
                fs::write(&file, "").map(|()| file)
            };

            create_file("prefix/lib/libLLVM.so")?;
            create_file("prefix/lib/libLLVM.so.18.1")?;
            std::os::unix::fs::symlink(
                "absent",
                llvm.prefix.join(format!("lib/libLLVM-{major}.so")),
            )?;
            let error = llvm.find_shared_library_with(&data_dir).unwrap_err();
            assert!(
                error
                    .to_string()
                    .ends_with(&format!("run `warpomp setup libllvm{major}`")),
                "{error}"
            );

            // Each file takes precedence over those before it.
            for name in [
                format!("data/libllvm-{major}/lib/libLLVM.so.{major}.1"),
                format!("prefix/lib/{ARCH}-unknown-linux-gnu/libLLVM.so.{major}.1"),
                format!("prefix/lib64/libLLVM-{major}.so"),
                format!("prefix/lib64/libLLVM.so.{major}.1"),
                format!("prefix/lib/libLLVM.so.{major}.1"),
            ] {
                let expected = create_file(&name)?;
                assert_eq!(llvm.find_shared_library_with(&data_dir)?, expected);
            }
        }
        Ok(())
    }

    #[test]
    fn a_conda_environment_does_not_use_debians_libomptarget() -> Result<()> {
        let prefix = tempfile::tempdir()?;
        let llvm = Llvm {
            major: DEFAULT_LLVM,
            prefix: prefix.path().into(),
        };
        fs::create_dir(llvm.prefix.join("include"))?;
        fs::write(llvm.prefix.join("include/omp.h"), "")?;
        fs::create_dir(llvm.prefix.join("conda-meta"))?;
        let data_dir = llvm.prefix.join("data");
        let error = llvm
            .find_host_openmp_with(LIBOMPTARGET, &data_dir)
            .unwrap_err()
            .to_string();
        assert!(
            error.ends_with("has no libomptarget.so: run `warpomp setup libomptarget`"),
            "{error}"
        );

        let expected = data_dir.join(format!("llvm-{DEFAULT_LLVM}/lib"));
        fs::create_dir_all(&expected)?;
        fs::write(expected.join("libomptarget.so"), "")?;
        assert_eq!(
            llvm.find_host_openmp_with(LIBOMPTARGET, &data_dir)?
                .library_dir,
            expected
        );
        Ok(())
    }

    #[test]
    fn installed_compilers_have_a_shared_library() -> Result<()> {
        for major in TESTED_LLVM {
            let library = Llvm::find(major)?.find_shared_library()?;
            assert!(crate::magic::is_elf(&library)?, "{}", library.display());
        }
        Ok(())
    }
}
