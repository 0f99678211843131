//! The table `messages`.

use rankscope_model::{Arguments, CallRef};

use crate::source::{Source, integer};
use crate::table::Cell::{Integer, Text};
use crate::table::{Definition, Rows};

pub struct Message {
    sent: CallRef,
    posted: CallRef,
    /// Unknown if the receive's request was freed.
    received: Option<CallRef>,
    arguments: Arguments,
}

pub const TABLE: Definition<Message> = Definition {
    name: "messages",
    about: "a point-to-point message that was sent and received",
    rows,
    columns: &[
        ("sender", "a world rank", Integer(|_, message| integer(message.sent.rank.0))),
        ("receiver", "a world rank", Integer(|_, message| integer(message.posted.rank.0))),
        ("tag", "as sent", Integer(|_, message| integer(message.arguments.tag))),
        ("bytes", "as sent", Integer(|_, message| integer(message.arguments.bytes))),
        ("communicator", "its name, or how it was made", Text(|source, message| source.comm(message.arguments.comm))),
        ("send_ns", "when the send began", Integer(|source, message| source.start(message.sent))),
        ("posted_ns", "when the receive began", Integer(|source, message| source.start(message.posted))),
        ("receive_ns", "when the receive was complete", Integer(|source, message| source.end(message.received?))),
        ("send_call_id", "the sender's call that began the send", Integer(|_, message| integer(message.sent.row.0))),
        (
            "receive_call_id",
            "the receiver's call that completed it",
            Integer(|_, message| integer(message.received?.row.0)),
        ),
        ("file", "the send's source file", Text(|source, message| source.file(message.sent))),
        ("line", "the line in that file", Integer(|source, message| source.line(message.sent))),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Message> {
    let all = source.ranks().flat_map(|(_, receiver)| source.run.messages_to(receiver)).map(|message| Message {
        sent: message.sent(),
        posted: message.posted(),
        received: message.receive.completed().map(|row| CallRef { rank: message.receiver, row }),
        arguments: *message.arguments,
    });
    Box::new(all.filter(|message| source.window.counts(source.run.start(message.sent))))
}
