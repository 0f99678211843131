//! The datatypes, operators and groups that the application has made and not yet freed.

use rankscope_abi::Handle;
use rankscope_format::function::Role;
use rankscope_format::record::check::Object;
use rustc_hash::FxHashMap;

/// Each kind, with the role in which a function makes one.
pub const MADE: [(Object, Role); 3] =
    [(Object::Datatype, Role::newtype), (Object::Operator, Role::newop), (Object::Group, Role::newgroup)];
/// `MPI_Type_free` is not in the table.
pub const FREED: [(Object, Role); 2] = [(Object::Operator, Role::op_out), (Object::Group, Role::group_out)];

/// With the sites that made each. MPI may give out one handle several times.
#[derive(Default)]
pub struct Objects(FxHashMap<(Object, Handle), Vec<u32>>);

impl Objects {
    pub fn add(&mut self, object: Object, handle: Handle, site: u32) {
        self.0.entry((object, handle)).or_default().push(site);
    }

    pub fn remove(&mut self, object: Object, handle: Handle) {
        if self.0.get_mut(&(object, handle)).is_some_and(|sites| sites.pop().is_some() && sites.is_empty()) {
            self.0.remove(&(object, handle));
        }
    }

    pub fn take_all(&mut self) -> impl Iterator<Item = (Object, u32)> {
        self.0.drain().flat_map(|((object, _), sites)| sites.into_iter().map(move |site| (object, site)))
    }
}
