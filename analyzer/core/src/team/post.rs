//! Sorts what arrives from other processes, on a thread of its own, so that requests are answered during any work.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Bytes, with the process that they are for or from.
pub type Parcel = (usize, Vec<u8>);
type Answerer = Box<dyn Fn(usize) -> Vec<u8> + Send>;

/// A parcel's last byte.
const LETTER: u8 = 0;
const REQUEST: u8 = 1;
const ANSWER: u8 = 2;
const BROKEN: &str = "the team lasts as long as the analysis";

pub struct Post {
    outgoing: Sender<Parcel>,
    /// By sender.
    letters: Vec<Mutex<Receiver<Vec<u8>>>>,
    /// Held from a request until its answer.
    answers: Mutex<Receiver<Vec<u8>>>,
    answerer: Mutex<Option<Answerer>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Post {
    pub fn open(size: usize, outgoing: Sender<Parcel>, incoming: Receiver<Parcel>) -> Arc<Self> {
        let tray = || {
            let (sender, receiver) = mpsc::channel();
            (sender, Mutex::new(receiver))
        };
        let ((to_letters, letters), (to_answers, answers)) = ((0..size).map(|_| tray()).unzip(), tray());
        let post = Arc::new(Self { outgoing, letters, answers, answerer: Mutex::default() });
        let sorter = Arc::downgrade(&post);
        std::thread::spawn(move || Self::sort(&sorter, &incoming, to_letters, &to_answers));
        post
    }

    fn sort(
        post: &Weak<Self>,
        incoming: &Receiver<Parcel>,
        letters: Vec<Sender<Vec<u8>>>,
        answers: &Sender<Vec<u8>>,
    ) -> Option<()> {
        loop {
            let (from, mut bytes) = incoming.recv().ok()?;
            match bytes.pop()? {
                LETTER => letters[from].send(bytes).ok()?,
                ANSWER => answers.send(bytes).ok()?,
                _ => {
                    let (post, index) = (post.upgrade()?, usize::from_le_bytes(*bytes.first_chunk()?));
                    let answer = lock(&post.answerer).as_ref().expect("nothing is fetched during a change")(index);
                    post.dispatch(from, answer, ANSWER);
                }
            }
        }
    }

    fn dispatch(&self, to: usize, mut bytes: Vec<u8>, kind: u8) {
        bytes.push(kind);
        self.outgoing.send((to, bytes)).expect(BROKEN);
    }

    pub fn send(&self, to: usize, bytes: Vec<u8>) {
        self.dispatch(to, bytes, LETTER);
    }

    pub fn receive(&self, from: usize) -> Vec<u8> {
        lock(&self.letters[from]).recv().expect(BROKEN)
    }

    pub fn request(&self, from: usize, index: usize) -> Vec<u8> {
        let answers = lock(&self.answers);
        self.dispatch(from, index.to_le_bytes().into(), REQUEST);
        answers.recv().expect(BROKEN)
    }

    pub fn answer_with(&self, answerer: Option<Answerer>) {
        *lock(&self.answerer) = answerer;
    }
}
