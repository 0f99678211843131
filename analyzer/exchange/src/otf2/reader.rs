//! Reads an archive, one location at a time.

use std::ffi::c_char;
use std::path::Path;

use super::library::{Handle, c_path, call, made};
use super::records::Sink;
use super::{Definition, Event, Result, Stamped};

pub struct Reader {
    handle: Handle,
}

impl Reader {
    pub fn open(anchor: &Path) -> Result<Self> {
        let path = c_path(anchor)?;
        let handle = made(call!(Reader_Open(path.as_ptr() => *const c_char) -> Handle))?;
        let reader = Self { handle };
        call!(Reader_SetSerialCollectiveCallbacks(handle => Handle))?;
        Ok(reader)
    }

    pub fn definitions(&mut self) -> Result<Vec<Definition>> {
        let (mut definitions, mut count) = (Vec::new(), 0);
        let mut sink: Sink<Definition> = &mut |definition| definitions.push(definition);
        let reader = made(call!(Reader_GetGlobalDefReader(self.handle => Handle) -> Handle))?;
        let callbacks = made(call!(GlobalDefReaderCallbacks_New() -> Handle))?;
        Definition::set_callbacks(callbacks)?;
        call!(Reader_RegisterGlobalDefCallbacks(
            self.handle => Handle, reader => Handle, callbacks => Handle, (&raw mut sink).cast() => Handle
        ))?;
        call!(GlobalDefReaderCallbacks_Delete(callbacks => Handle) -> ())?;
        call!(Reader_ReadAllGlobalDefinitions(self.handle => Handle, reader => Handle, &mut count => *mut u64))?;
        call!(Reader_CloseGlobalDefReader(self.handle => Handle, reader => Handle))?;
        Ok(definitions)
    }

    /// Once, before any events are read.
    pub fn select(&mut self, locations: impl Iterator<Item = u64>) -> Result<()> {
        for location in locations {
            call!(Reader_SelectLocation(self.handle => Handle, location => u64))?;
        }
        call!(Reader_OpenDefFiles(self.handle => Handle))?;
        call!(Reader_OpenEvtFiles(self.handle => Handle))
    }

    /// With global references and corrected times. `promised` is the location's own count of its events.
    ///
    /// Returns whether it has local definitions, which map its references and clock.
    pub fn events(&mut self, location: u64, promised: u64, mut sink: Sink<Stamped>) -> Result<bool> {
        let mut count = 0;
        let reader = made(call!(Reader_GetEvtReader(self.handle => Handle, location => u64) -> Handle))?;
        let is_mapped = self.apply_local_definitions(location)?;
        let callbacks = made(call!(EvtReaderCallbacks_New() -> Handle))?;
        Event::set_callbacks(callbacks)?;
        call!(Reader_RegisterEvtCallbacks(
            self.handle => Handle, reader => Handle, callbacks => Handle, (&raw mut sink).cast() => Handle
        ))?;
        call!(EvtReaderCallbacks_Delete(callbacks => Handle) -> ())?;
        call!(Reader_ReadAllLocalEvents(self.handle => Handle, reader => Handle, &mut count => *mut u64))?;
        call!(Reader_CloseEvtReader(self.handle => Handle, reader => Handle))?;
        if count < promised { Err(format!("only {count} of {promised} events are there")) } else { Ok(is_mapped) }
    }

    fn apply_local_definitions(&mut self, location: u64) -> Result<bool> {
        let reader = made(call!(Reader_GetDefReader(self.handle => Handle, location => u64) -> Handle));
        let (Ok(reader), mut count) = (reader, 0) else { return Ok(false) };
        call!(Reader_ReadAllLocalDefinitions(self.handle => Handle, reader => Handle, &mut count => *mut u64))?;
        call!(Reader_CloseDefReader(self.handle => Handle, reader => Handle))?;
        Ok(true)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = call!(Reader_Close(self.handle => Handle));
    }
}
