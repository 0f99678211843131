//! Records the error on which MPI ends the job, and the line that it comes from.
//!
//! A handler of ours stands in for `MPI_ERRORS_ARE_FATAL`, since the launcher may kill the rank before it can exit.

use std::ffi::c_int;
use std::sync::OnceLock;

use rankscope_abi::{ErrorScope, Handle};
use rankscope_format::Function;
use rankscope_format::function::Role;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::record::check::Misuse;

use super::misuses;
use crate::linking::invocation::Invocation;
use crate::recorder::process::{self, Process};
use crate::runtime::guard::guarded_with_signals;
use crate::stacks::{self, Capture, Registers};

/// MPI's, and ours for communicators and for windows.
static HANDLERS: OnceLock<Option<(Handle, [Handle; 2])>> = OnceLock::new();

fn handlers(process: &Process, scope: ErrorScope) -> Option<(Handle, Handle)> {
    let mpi = process.mpi;
    let create = || {
        let fatal = mpi.fatal_handler()?;
        let for_communicators = mpi.create_handler(ErrorScope::Communicator, on_error::<false>)?;
        Some((fatal, [for_communicators, mpi.create_handler(ErrorScope::Window, on_error::<true>)?]))
    };
    HANDLERS.get_or_init(create).map(|(fatal, own)| (fatal, own[scope as usize]))
}

/// Does nothing to an object whose errors are not fatal, or go to the world's handler.
pub fn stand_in(process: &Process, scope: ErrorScope, object: Handle) {
    if !process.mpi.falls_back_on_world() || (scope, object) == (ErrorScope::Communicator, process.mpi.abi.comm_world) {
        handlers(process, scope).and_then(|(fatal, own)| process.mpi.swap_handler(scope, object, fatal, own));
    }
}

/// Makes a call that gets or sets a handler, as if ours were not there.
pub fn hidden_from(process: &Process, call: &Invocation) -> c_int {
    let (role, kind, scope) = match call.has(Role::win) {
        true => (Role::win, CommunicatorKind::Window, ErrorScope::Window),
        false => (Role::comm, CommunicatorKind::Communicator, ErrorScope::Communicator),
    };
    let (mpi, object) = (process.mpi, process.mpi.abi.handle(call.get(role).unwrap_or_default()));
    // A handle that the tracer does not know may be invalid.
    let known =
        guarded_with_signals(|| process.communicators.id((kind, object)).and_then(|_| handlers(process, scope)));
    let Some((fatal, own)) = known.flatten() else { return call.forward() };
    let was_ours = guarded_with_signals(|| mpi.swap_handler(scope, object, own, fatal)).flatten().is_some();
    let result = call.forward();
    guarded_with_signals(|| match call.function {
        Function::Comm_get_errhandler if was_ours => _ = mpi.swap_handler(scope, object, fatal, own),
        _ => stand_in(process, scope, object),
    });
    result
}

extern "C-unwind" fn on_error<const IS_WINDOW: bool>(object_at: usize, code_at: usize, name_at: usize) {
    let Some(process) = process::current() else { return };
    // SAFETY: MPI passes the address of the code.
    let code = unsafe { *(code_at as *const c_int) };
    let (mpi, own) = (process.mpi, handlers(process, ErrorScope::Communicator).map(|handlers| handlers.1));
    // This communicator has ours only because it was made from the world, which has another by now.
    if mpi.falls_back_on_world() && mpi.handler(ErrorScope::Communicator, mpi.abi.comm_world) != own {
        mpi.call_handler(ErrorScope::Communicator, mpi.abi.comm_world, code);
        return;
    }
    guarded_with_signals(|| note_end(process, Misuse::FatalError(process.mpi.error_text(code))));
    let scope = if IS_WINDOW { ErrorScope::Window } else { ErrorScope::Communicator };
    // SAFETY: these are a handler's arguments.
    unsafe { process.mpi.end_job(scope, [object_at, code_at, name_at]) };
}

/// Records why MPI is ending the process, with the caller's stack: the function that failed may not be one of ours.
#[inline(never)]
pub fn note_end(process: &Process, misuse: Misuse) {
    stacks::refresh_unwind_tables();
    let path = stacks::application_stack(&mut Capture::default(), Registers::here(), process.modules);
    misuses::add(process, misuse, process.sites.define(Function::Unknown, path), 0);
    misuses::write_final_counts(process);
    process.storage.flush();
}
