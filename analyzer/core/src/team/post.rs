//! The mail between processes: letters, which are read in order, and requests, which are answered during any work.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Bytes, with the process that they are for or from.
pub type Parcel = (usize, Vec<u8>);
type Answerer = Box<dyn Fn(usize) -> Vec<u8> + Send>;

/// A parcel's last byte.
const LETTER: u8 = 0;
const REQUEST: u8 = 1;
const ANSWER: u8 = 2;
const BROKEN: &str = "the team lasts as long as the analysis";
/// A letter mostly comes sooner than a sleeping thread would wake.
const WATCHED_FOR: Duration = Duration::from_micros(200);

pub struct Post {
    outgoing: Sender<Parcel>,
    /// By sender.
    letters: Vec<Mutex<Receiver<Vec<u8>>>>,
    /// Held from a request until its answer.
    answers: Mutex<Receiver<Vec<u8>>>,
    answerer: Mutex<Option<Answerer>>,
}

/// Takes what arrives from the other processes, on another thread than the analysis runs on.
pub struct Letterbox {
    post: Arc<Post>,
    letters: Vec<Sender<Vec<u8>>>,
    answers: Sender<Vec<u8>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Letterbox {
    pub fn deliver(&self, (from, mut bytes): Parcel) {
        match bytes.pop() {
            Some(LETTER) => self.letters[from].send(bytes).expect(BROKEN),
            Some(ANSWER) => self.answers.send(bytes).expect(BROKEN),
            _ => {
                let index = usize::from_le_bytes(bytes.try_into().expect("a request is one number"));
                let answer = lock(&self.post.answerer).as_ref().expect("nothing is fetched during a change")(index);
                self.post.dispatch(from, answer, ANSWER);
            }
        }
    }
}

impl Post {
    pub fn open(size: usize, outgoing: Sender<Parcel>) -> (Arc<Self>, Letterbox) {
        let tray = || {
            let (sender, receiver) = mpsc::channel();
            (sender, Mutex::new(receiver))
        };
        let ((to_letters, letters), (to_answers, answers)) = ((0..size).map(|_| tray()).unzip(), tray());
        let post = Arc::new(Self { outgoing, letters, answers, answerer: Mutex::default() });
        (post.clone(), Letterbox { post, letters: to_letters, answers: to_answers })
    }

    fn dispatch(&self, to: usize, mut bytes: Vec<u8>, kind: u8) {
        bytes.push(kind);
        self.outgoing.send((to, bytes)).expect(BROKEN);
    }

    pub fn send(&self, to: usize, bytes: Vec<u8>) {
        self.dispatch(to, bytes, LETTER);
    }

    pub fn receive(&self, from: usize) -> Vec<u8> {
        let (letters, since) = (lock(&self.letters[from]), Instant::now());
        while since.elapsed() < WATCHED_FOR {
            match letters.try_recv() {
                Ok(letter) => return letter,
                Err(_) => std::thread::yield_now(),
            }
        }
        letters.recv().expect(BROKEN)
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
