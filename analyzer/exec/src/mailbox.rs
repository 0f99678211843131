//! The mail between processes: letters, which are read in order, and requests, which are answered during any work.
//!
//! A thread that waits fetches the mail itself, since waking another takes longer than a message.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Takes bytes between processes, keeping the order of those between any two. Neither call waits for a partner.
pub trait Carrier: Send + Sync {
    fn send(&self, to: usize, parcel: Vec<u8>);
    /// With its sender.
    fn receive(&self) -> Option<(usize, Vec<u8>)>;
}

type Answerer = Box<dyn Fn(usize) -> Vec<u8> + Send>;

/// A parcel's last byte.
const LETTER: u8 = 0;
const REQUEST: u8 = 1;
const ANSWER: u8 = 2;
/// The longest that mail lies unseen. A wait that has lasted this long leaves the processor to others.
const REST: Duration = Duration::from_millis(1);

pub struct Post {
    carrier: Arc<dyn Carrier>,
    trays: Mutex<Trays>,
    /// Held from a request until its answer.
    asking: Mutex<()>,
}

struct Trays {
    /// By sender.
    letters: Vec<VecDeque<Vec<u8>>>,
    answer: Option<Vec<u8>>,
    answerer: Option<Answerer>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Post {
    pub fn open(size: usize, carrier: Arc<dyn Carrier>) -> Arc<Self> {
        let trays = Mutex::new(Trays { letters: vec![VecDeque::new(); size], answer: None, answerer: None });
        let post = Arc::new(Self { carrier, trays, asking: Mutex::new(()) });
        let watched = Arc::downgrade(&post);
        thread::spawn(move || {
            while watched.upgrade().map(|post| drop(post.sorted())).is_some() {
                thread::sleep(REST);
            }
        });
        post
    }

    /// The trays, with all that has arrived.
    fn sorted(&self) -> MutexGuard<'_, Trays> {
        let mut trays = lock(&self.trays);
        while let Some((from, mut bytes)) = self.carrier.receive() {
            match bytes.pop() {
                Some(LETTER) => trays.letters[from].push_back(bytes),
                Some(ANSWER) => trays.answer = Some(bytes),
                _ => {
                    let index = usize::from_le_bytes(bytes.try_into().expect("a request is one number"));
                    let answer = trays.answerer.as_ref().expect("nothing is fetched during a change")(index);
                    self.dispatch(from, answer, ANSWER);
                }
            }
        }
        trays
    }

    fn wait_for(&self, take: impl Fn(&mut Trays) -> Option<Vec<u8>>) -> Vec<u8> {
        let since = Instant::now();
        loop {
            if let Some(bytes) = take(&mut self.sorted()) {
                return bytes;
            }
            let waited = since.elapsed();
            if waited < REST { thread::yield_now() } else { thread::sleep(REST.min(waited / 16)) }
        }
    }

    fn dispatch(&self, to: usize, mut bytes: Vec<u8>, kind: u8) {
        bytes.push(kind);
        self.carrier.send(to, bytes);
    }

    pub fn send(&self, to: usize, bytes: Vec<u8>) {
        self.dispatch(to, bytes, LETTER);
    }

    pub fn receive(&self, from: usize) -> Vec<u8> {
        self.wait_for(|trays| trays.letters[from].pop_front())
    }

    pub fn request(&self, from: usize, index: usize) -> Vec<u8> {
        let _turn = lock(&self.asking);
        self.dispatch(from, index.to_le_bytes().into(), REQUEST);
        self.wait_for(|trays| trays.answer.take())
    }

    pub fn answer_with(&self, answerer: Option<Answerer>) {
        lock(&self.trays).answerer = answerer;
    }
}
