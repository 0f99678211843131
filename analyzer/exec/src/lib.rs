//! The processes that analyse one trace together. Usually there is one, and then nothing here costs anything.
//!
//! All run the same code, and must make the same calls here in the same order, from one thread. So none may be made
//! inside a rayon task, or depend on anything that differs between hosts.

mod mailbox;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::mailbox::Mailbox;
pub use self::mailbox::Transport;

/// What can travel between processes. No field may be skipped or flattened.
pub trait Transferable: Serialize + DeserializeOwned + Send {}
impl<T: Serialize + DeserializeOwned + Send> Transferable for T {}

#[derive(Clone)]
pub struct Workers {
    pub me: usize,
    pub size: usize,
    mailbox: Option<Arc<Mailbox>>,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::legacy()).expect("what travels is plain data")
}

fn decode<T: Transferable>(bytes: &[u8]) -> T {
    let decoded = bincode::serde::borrow_decode_from_slice(bytes, bincode::config::legacy());
    decoded.expect("every process runs the same version of trace-analyze").0
}

impl Default for Workers {
    fn default() -> Self {
        Self::ALONE
    }
}

impl Workers {
    pub const ALONE: Self = Self { me: 0, size: 1, mailbox: None };

    pub fn new(me: usize, size: usize, transport: Arc<dyn Transport>) -> Self {
        Self { me, size, mailbox: Some(Mailbox::open(size, transport)) }
    }

    #[inline]
    pub fn is_alone(&self) -> bool {
        self.size == 1
    }

    /// The one that writes the results.
    pub fn is_lead(&self) -> bool {
        self.me == 0
    }

    fn mailbox(&self) -> &Mailbox {
        self.mailbox.as_ref().expect("a process that is alone sends nothing")
    }

    pub fn others(&self) -> impl Iterator<Item = usize> {
        (0..self.size).filter(|&process| process != self.me)
    }

    pub fn send(&self, to: usize, value: &impl Transferable) {
        self.mailbox().send(to, encode(value));
    }

    pub fn receive<T: Transferable>(&self, from: usize) -> T {
        decode(&self.mailbox().receive(from))
    }

    /// Has the others' [`Self::fetch`] answered from `items`, at any time, until the next call.
    pub fn offer<T: Serialize + Send + Sync + 'static>(&self, items: Option<Arc<[T]>>) {
        if let Some(mailbox) = &self.mailbox {
            mailbox.answer_with(items.map(|items| Box::new(move |index: usize| encode(&items[index])) as _));
        }
    }

    /// Unlike the rest, any thread of any one process may call this.
    pub fn fetch<T: Transferable>(&self, from: usize, index: usize) -> T {
        decode(&self.mailbox().request(from, index))
    }

    /// What one process works out, on all.
    pub fn broadcast<T: Transferable>(&self, process: usize, work: impl FnOnce() -> T) -> T {
        if process != self.me {
            return self.receive(process);
        }
        let value = work();
        self.others().for_each(|other| self.send(other, &value));
        value
    }

    /// Every process's value in one, on all. `absorb` is given neighbours in order, and must not care how they are grouped.
    pub fn merge<T: Transferable>(&self, mut value: T, absorb: impl Fn(&mut T, T)) -> T {
        let steps = (0..usize::BITS - 1).map(|bit| 1 << bit).take_while(|step| self.me & step == 0);
        let children: Vec<usize> = steps.map(|step| self.me + step).take_while(|&child| child < self.size).collect();
        children.iter().for_each(|&child| absorb(&mut value, self.receive(child)));
        if !self.is_lead() {
            let parent = self.me & (self.me - 1);
            self.send(parent, &value);
            value = self.receive(parent);
        }
        children.iter().rev().for_each(|&child| self.send(child, &value));
        value
    }

    /// Merges lists of one length, item by item.
    pub fn merge_each<T: Transferable>(&self, items: Vec<T>, absorb: impl Fn(&mut T, T)) -> Vec<T> {
        self.merge(items, |all, more| all.iter_mut().zip(more).for_each(|(all, more)| absorb(all, more)))
    }

    /// Every process's items, in order of process, on all.
    pub fn gather<T: Transferable>(&self, items: Vec<T>) -> Vec<T> {
        self.merge(items, |all, more| all.extend(more))
    }

    /// Returns once every process has come this far.
    pub fn barrier(&self) {
        self.merge((), |(), ()| ());
    }

    /// Takes a value for each process, and gives the value from each.
    pub fn all_to_all<T: Transferable>(&self, values: Vec<T>) -> Vec<T> {
        self.others().for_each(|other| self.send(other, &values[other]));
        let received = |(process, value)| if process == self.me { value } else { self.receive(process) };
        values.into_iter().enumerate().map(received).collect()
    }

    /// Takes each item to the process that `home` names. They arrive in order of sender.
    pub fn shuffle<T: Transferable>(&self, items: impl Iterator<Item = T>, home: impl Fn(&T) -> usize) -> Vec<T> {
        if self.is_alone() {
            return items.collect();
        }
        let mut by_home: Vec<Vec<T>> = std::iter::repeat_with(Vec::new).take(self.size).collect();
        items.for_each(|item| by_home[home(&item)].push(item));
        self.all_to_all(by_home).into_iter().flatten().collect()
    }

    /// Maps items with work that may communicate. No more than two go on at once, since each may need much memory.
    pub fn map<T: Sync, U: Send>(&self, items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
        let (first, second) = items.split_at(items.len() / 2);
        let map = |items: &[T]| items.iter().map(&work).collect::<Vec<U>>();
        let (first, second) = self.join(|| map(first), || map(second));
        first.into_iter().chain(second).collect()
    }

    /// Does two pieces of work that may communicate: at once if this process is alone, or else in turn.
    pub fn join<A: Send, B: Send>(&self, one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B + Send) -> (A, B) {
        if self.is_alone() { rayon::join(one, other) } else { (one(), other()) }
    }
}
