//! The Fortran headers and modules of libraries that are installed, and so are never among the files. Each keeps to
//! the prefixes that its interface sets aside, and uses no name of the program.

pub struct Library {
    headers: &'static [&'static str],
    modules: &'static [&'static str],
    prefixes: &'static [&'static str],
}

const LIBRARIES: &[Library] = &[
    Library {
        headers: &["mpif.h", "mpiof.h"],
        modules: &["mpi", "mpi_f08"],
        prefixes: &["mpi_", "pmpi_", "mpix_", "mpio_", "mpich_", "ompi_"],
    },
    // The names of version 2 have no underscore.
    Library {
        headers: &["netcdf.inc"],
        modules: &["netcdf"],
        prefixes: &["nf_", "nf90_", "nc", "fil", "maxnc", "maxvdims"],
    },
    Library {
        headers: &["pnetcdf.inc"],
        modules: &["pnetcdf"],
        prefixes: &["nf_", "nf90", "nfmpi_", "pnetcdf_"],
    },
    Library { headers: &["omp_lib.h"], modules: &[], prefixes: &["omp_", "openmp_", "kmp_"] },
    Library { headers: &["openacc_lib.h"], modules: &[], prefixes: &["acc_", "openacc_"] },
    Library { headers: &["fftw3.f"], modules: &[], prefixes: &["fftw_"] },
    Library { headers: &[], modules: &["esmf", "esmf_mod"], prefixes: &["esmf_", "esmc_"] },
];

/// Whether a header, a module or a procedure that is not among the files is one of such a library.
pub fn is_from_known_library(name: &[u8]) -> bool {
    let is_prefix =
        |prefix: &&str| prefix.ends_with('_') && name.to_ascii_lowercase().starts_with(prefix.as_bytes());
    Library::of_header(name).or(Library::of_module(name)).is_some()
        || name == b"mpi.h"
        || LIBRARIES.iter().flat_map(|it| it.prefixes).any(is_prefix)
}

impl Library {
    pub fn of_header(path: &[u8]) -> Option<&'static Self> {
        LIBRARIES.iter().find(|it| it.headers.iter().any(|it| it.as_bytes() == path))
    }

    pub fn of_module(name: &[u8]) -> Option<&'static Self> {
        LIBRARIES.iter().find(|it| it.modules.iter().any(|it| it.as_bytes() == name))
    }

    pub fn any_may_export(name: &[u8]) -> bool {
        LIBRARIES.iter().any(|it| it.may_export(name))
    }

    pub fn may_declare(&self, name: &[u8]) -> bool {
        self.prefixes.iter().any(|it| name.starts_with(it.as_bytes()))
    }

    /// A module may also define operators, and pass on the names of ISO_C_BINDING.
    pub fn may_export(&self, name: &[u8]) -> bool {
        self.may_declare(name) || name.ends_with(b")") || name.starts_with(b"c_")
    }
}
