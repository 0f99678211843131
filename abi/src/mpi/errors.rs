//! Error codes and error handlers.

use std::ffi::{CStr, c_int};

use super::Mpi;
use crate::abi::{Family, Handle};

/// It is given the addresses of the object and of the error code and, by Open MPI, of the failing function's name.
pub type ErrorFunction = extern "C-unwind" fn(usize, usize, usize);

/// What an error handler belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ErrorScope {
    Communicator,
    Window,
}

impl Mpi {
    fn error_class(&self, error: c_int) -> c_int {
        let mut class = error;
        call!(self.Error_class(error, &raw mut class));
        class
    }

    pub fn is_truncation(&self, error: c_int) -> bool {
        self.error_class(error) == self.abi.err_truncate
    }

    /// The words for the error's class. Those for the code itself may hold addresses and paths.
    pub fn error_text(&self, error: c_int) -> String {
        let (mut text, mut length) = ([0_u8; 2048], 0);
        call!(self.Error_string(self.error_class(error), text.as_mut_ptr(), &raw mut length));
        CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().trim().into()
    }

    /// `MPI_ERRORS_ARE_FATAL`
    pub fn fatal_handler(&self) -> Option<Handle> {
        match self.family {
            Family::OpenMpi => self.variable("ompi_mpi_errors_are_fatal"),
            Family::Mpich => Some(0x5400_0000),
            Family::Standard => Some(0x141),
            Family::System => None,
        }
    }

    pub fn create_handler(&self, scope: ErrorScope, function: ErrorFunction) -> Option<Handle> {
        let (mut handler, function) = (0, function as *const ());
        match scope {
            ErrorScope::Communicator => call!(self.Comm_create_errhandler(function, &raw mut handler))?,
            ErrorScope::Window => call!(self.Win_create_errhandler(function, &raw mut handler))?,
        }
        Some(handler)
    }

    /// In MPICH, an object that was never given a handler uses the one that the world has at the time of the error.
    pub fn falls_back_on_world(&self) -> bool {
        self.family == Family::Mpich
    }

    /// Good only for comparing.
    pub fn handler(&self, scope: ErrorScope, object: Handle) -> Option<Handle> {
        let mut handler = 0;
        match scope {
            ErrorScope::Communicator => call!(self.Comm_get_errhandler(object, &raw mut handler))?,
            ErrorScope::Window => call!(self.Win_get_errhandler(object, &raw mut handler))?,
        }
        let found = handler;
        call!(self.Errhandler_free(&raw mut handler));
        Some(found)
    }

    /// Gives an object the handler `to` if it has `from`, and tells whether it had.
    pub fn swap_handler(&self, scope: ErrorScope, object: Handle, from: Handle, to: Handle) -> Option<()> {
        (self.handler(scope, object)? == from).then(|| self.set_handler(scope, object, to))?
    }

    fn set_handler(&self, scope: ErrorScope, object: Handle, handler: Handle) -> Option<()> {
        match scope {
            ErrorScope::Communicator => call!(self.Comm_set_errhandler(object, handler)),
            ErrorScope::Window => call!(self.Win_set_errhandler(object, handler)),
        }
    }

    /// Does what `MPI_ERRORS_ARE_FATAL` would have done.
    ///
    /// # Safety
    /// The three addresses are those that an [`ErrorFunction`] was given.
    pub unsafe fn end_job(&self, scope: ErrorScope, [object_at, code_at, name_at]: [usize; 3]) -> Option<()> {
        // Called like this, Open MPI's message names the function that failed.
        let own = match scope {
            ErrorScope::Communicator => c"ompi_mpi_errors_are_fatal_comm_handler",
            ErrorScope::Window => c"ompi_mpi_errors_are_fatal_win_handler",
        };
        // SAFETY: the caller's promise, and that function's signature.
        let (object, code) = unsafe {
            if let Some(own) = self.scope.symbol(own).filter(|_| self.family == Family::OpenMpi) {
                std::mem::transmute::<usize, extern "C" fn(usize, usize, ...)>(own)(
                    object_at, code_at, name_at, 0_usize,
                );
            }
            (self.abi.handle_at(object_at, 0), *(code_at as *const c_int))
        };
        self.set_handler(scope, object, self.fatal_handler()?)?;
        self.call_handler(scope, object, code)
    }

    pub fn call_handler(&self, scope: ErrorScope, object: Handle, code: c_int) -> Option<()> {
        match scope {
            ErrorScope::Communicator => call!(self.Comm_call_errhandler(object, code)),
            ErrorScope::Window => call!(self.Win_call_errhandler(object, code)),
        }
    }
}
