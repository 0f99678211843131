//! What one process has received from the others: messages, which are read in order, and requests, which a thread of
//! its own answers during any work.
//!
//! A thread that waits polls the transport itself, since waking another takes longer than a message.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Takes bytes between processes, keeping the order of those between any two. Neither call waits for a partner.
pub trait Transport: Send + Sync {
    fn send(&self, to: usize, bytes: Vec<u8>);
    /// With its sender.
    fn receive(&self) -> Option<(usize, Vec<u8>)>;
}

type Answerer = Box<dyn Fn(usize) -> Vec<u8> + Send>;

/// The last byte of what is sent tells its kind.
const MESSAGE: u8 = 0;
const REQUEST: u8 = 1;
const ANSWER: u8 = 2;
/// The longest time between two polls. A wait that has lasted this long leaves the processor to others.
const POLL_PERIOD: Duration = Duration::from_millis(1);

pub struct Mailbox {
    transport: Arc<dyn Transport>,
    received: Mutex<Received>,
    /// Held from a request until its answer.
    asking: Mutex<()>,
}

struct Received {
    /// By sender.
    messages: Vec<VecDeque<Vec<u8>>>,
    answer: Option<Vec<u8>>,
    answerer: Option<Answerer>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mailbox {
    pub fn open(size: usize, transport: Arc<dyn Transport>) -> Arc<Self> {
        let received = Mutex::new(Received { messages: vec![VecDeque::new(); size], answer: None, answerer: None });
        let mailbox = Arc::new(Self { transport, received, asking: Mutex::new(()) });
        let watched = Arc::downgrade(&mailbox);
        thread::spawn(move || {
            while watched.upgrade().map(|mailbox| drop(mailbox.poll())).is_some() {
                thread::sleep(POLL_PERIOD);
            }
        });
        mailbox
    }

    /// Takes in all that has arrived.
    fn poll(&self) -> MutexGuard<'_, Received> {
        let mut received = lock(&self.received);
        while let Some((from, mut bytes)) = self.transport.receive() {
            match bytes.pop() {
                Some(MESSAGE) => received.messages[from].push_back(bytes),
                Some(ANSWER) => received.answer = Some(bytes),
                _ => {
                    let index = usize::from_le_bytes(bytes.try_into().expect("a request is one number"));
                    let answer = received.answerer.as_ref().expect("nothing is fetched during a change")(index);
                    self.dispatch(from, answer, ANSWER);
                }
            }
        }
        received
    }

    fn wait_for(&self, take: impl Fn(&mut Received) -> Option<Vec<u8>>) -> Vec<u8> {
        let since = Instant::now();
        loop {
            if let Some(bytes) = take(&mut self.poll()) {
                return bytes;
            }
            let waited = since.elapsed();
            if waited < POLL_PERIOD { thread::yield_now() } else { thread::sleep(POLL_PERIOD.min(waited / 16)) }
        }
    }

    fn dispatch(&self, to: usize, mut bytes: Vec<u8>, kind: u8) {
        bytes.push(kind);
        self.transport.send(to, bytes);
    }

    pub fn send(&self, to: usize, bytes: Vec<u8>) {
        self.dispatch(to, bytes, MESSAGE);
    }

    pub fn receive(&self, from: usize) -> Vec<u8> {
        self.wait_for(|received| received.messages[from].pop_front())
    }

    pub fn request(&self, from: usize, index: usize) -> Vec<u8> {
        let _turn = lock(&self.asking);
        self.dispatch(from, index.to_le_bytes().into(), REQUEST);
        self.wait_for(|received| received.answer.take())
    }

    pub fn answer_with(&self, answerer: Option<Answerer>) {
        lock(&self.received).answerer = answerer;
    }
}
