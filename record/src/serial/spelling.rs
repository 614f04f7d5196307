//! JSON respelt without the characters that terminals, web pages and LAVA rewrite or collapse.

use std::fmt::Write;

const QUOTE: u8 = b'^';
const SPACE: u8 = b'~';
const PUNCTUATION: &[u8] = b"{}[]:,.-+_/=()";

pub fn respell(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for byte in json.bytes() {
        match byte {
            b'"' => text.push(QUOTE.into()),
            b' ' => text.push(SPACE.into()),
            _ if byte.is_ascii_alphanumeric() || PUNCTUATION.contains(&byte) => {
                text.push(byte.into())
            }
            _ => {
                let _infallible = write!(text, "%{byte:02x}");
            }
        }
    }
    text
}

pub fn restore(text: &str) -> Option<Vec<u8>> {
    let mut json = Vec::with_capacity(text.len());
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        json.push(match byte {
            QUOTE => b'"',
            SPACE => b' ',
            b'%' => {
                let digits = [bytes.next()?, bytes.next()?];
                u8::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok()?
            }
            _ => byte,
        });
    }
    Some(json)
}
