//! The part of reading MessagePack that is the same for every type. None of it is inlined, or it would be copied for each.

use std::fmt::Display;
use std::io::{self, Read};

use rmp::Marker;
use serde::de::Error as _;

/// Each level takes a few frames of the stack.
const MAX_DEPTH: usize = 128;

/// It is one pointer wide, which keeps every `Result` small.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<io::Error>);

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        Self(Box::new(error))
    }
}

impl serde::de::Error for Error {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        io::Error::other(message.to_string()).into()
    }
}

/// A scalar, or the start of something longer with its length.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Nil,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text(u32),
    Bytes(u32),
    Array(u32),
    Map(u32),
}

impl Token {
    #[cold]
    fn is_not(self, expected: &str) -> Error {
        let found = match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "a boolean",
            Self::Integer(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Text(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Array(_) => "an array",
            Self::Map(_) => "a map",
        };
        Error::custom(format_args!("expected {expected}, and found {found}"))
    }
}

pub(super) struct Fields {
    pub count: u32,
    pub are_named: bool,
}

pub struct Reader<'a> {
    input: &'a mut dyn Read,
    peeked: Option<Token>,
    buffer: Vec<u8>,
    depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(input: &'a mut dyn Read) -> Self {
        Self { input, peeked: None, buffer: Vec::new(), depth: 0 }
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The buffer grows only as bytes arrive, so a damaged length cannot make it large.
    fn content(&mut self, length: u32) -> Result<&[u8], Error> {
        const STEP: usize = 64 << 10;
        self.buffer.clear();
        while self.buffer.len() < length as usize {
            let start = self.buffer.len();
            self.buffer.resize((start + STEP).min(length as usize), 0);
            self.input.read_exact(&mut self.buffer[start..])?;
        }
        Ok(&self.buffer)
    }

    #[inline(never)]
    fn token(&mut self) -> Result<Token, Error> {
        if let Some(token) = self.peeked.take() {
            return Ok(token);
        }
        let [marker] = self.fixed()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Boolean(true),
            Marker::False => Token::Boolean(false),
            Marker::FixPos(value) => Token::Integer(value.into()),
            Marker::FixNeg(value) => Token::Integer(value.into()),
            Marker::U8 => Token::Integer(u8::from_be_bytes(self.fixed()?).into()),
            Marker::U16 => Token::Integer(u16::from_be_bytes(self.fixed()?).into()),
            Marker::U32 => Token::Integer(u32::from_be_bytes(self.fixed()?).into()),
            Marker::U64 => Token::Integer(u64::from_be_bytes(self.fixed()?).into()),
            Marker::I8 => Token::Integer(i8::from_be_bytes(self.fixed()?).into()),
            Marker::I16 => Token::Integer(i16::from_be_bytes(self.fixed()?).into()),
            Marker::I32 => Token::Integer(i32::from_be_bytes(self.fixed()?).into()),
            Marker::I64 => Token::Integer(i64::from_be_bytes(self.fixed()?).into()),
            Marker::F32 => Token::Float(f32::from_be_bytes(self.fixed()?).into()),
            Marker::F64 => Token::Float(f64::from_be_bytes(self.fixed()?)),
            Marker::FixStr(length) => Token::Text(length.into()),
            Marker::Str8 => Token::Text(u8::from_be_bytes(self.fixed()?).into()),
            Marker::Str16 => Token::Text(u16::from_be_bytes(self.fixed()?).into()),
            Marker::Str32 => Token::Text(u32::from_be_bytes(self.fixed()?)),
            Marker::Bin8 => Token::Bytes(u8::from_be_bytes(self.fixed()?).into()),
            Marker::Bin16 => Token::Bytes(u16::from_be_bytes(self.fixed()?).into()),
            Marker::Bin32 => Token::Bytes(u32::from_be_bytes(self.fixed()?)),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(u16::from_be_bytes(self.fixed()?).into()),
            Marker::Array32 => Token::Array(u32::from_be_bytes(self.fixed()?)),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(u16::from_be_bytes(self.fixed()?).into()),
            Marker::Map32 => Token::Map(u32::from_be_bytes(self.fixed()?)),
            _ => return Err(Error::custom(format_args!("no stored value begins with the byte {marker:#04x}"))),
        })
    }

    /// Says whether this token was next. Any other is left to be read.
    #[inline(never)]
    pub(super) fn take_if(&mut self, wanted: Token) -> Result<bool, Error> {
        self.peeked = Some(self.token()?).filter(|token| *token != wanted);
        Ok(self.peeked.is_none())
    }

    #[inline(never)]
    pub(super) fn unit(&mut self) -> Result<(), Error> {
        match self.token()? {
            Token::Nil | Token::Array(0) => Ok(()),
            other => Err(other.is_not("nil")),
        }
    }

    #[inline(never)]
    pub(super) fn boolean(&mut self) -> Result<bool, Error> {
        match self.token()? {
            Token::Boolean(value) => Ok(value),
            other => Err(other.is_not("a boolean")),
        }
    }

    fn integer(&mut self) -> Result<i128, Error> {
        match self.token()? {
            Token::Integer(value) => Ok(value),
            other => Err(other.is_not("an integer")),
        }
    }

    #[inline(never)]
    pub(super) fn unsigned(&mut self) -> Result<u64, Error> {
        self.integer()?.try_into().map_err(Error::custom)
    }

    #[inline(never)]
    pub(super) fn signed(&mut self) -> Result<i64, Error> {
        self.integer()?.try_into().map_err(Error::custom)
    }

    /// MessagePack's integers end at 64 bits, so a wider one is written as its bytes.
    #[inline(never)]
    pub(super) fn wide_signed(&mut self) -> Result<i128, Error> {
        if self.take_if(Token::Bytes(16))? { self.fixed().map(i128::from_be_bytes) } else { self.integer() }
    }

    pub(super) fn wide_unsigned(&mut self) -> Result<u128, Error> {
        self.wide_signed().map(i128::cast_unsigned)
    }

    #[inline(never)]
    pub(super) fn float(&mut self) -> Result<f64, Error> {
        match self.token()? {
            Token::Float(value) => Ok(value),
            other => Err(other.is_not("a float")),
        }
    }

    #[inline(never)]
    pub(super) fn text(&mut self) -> Result<&str, Error> {
        match self.token()? {
            Token::Text(length) => str::from_utf8(self.content(length)?).map_err(Error::custom),
            other => Err(other.is_not("a string")),
        }
    }

    #[inline(never)]
    pub(super) fn bytes(&mut self) -> Result<&[u8], Error> {
        match self.token()? {
            Token::Bytes(length) => self.content(length),
            other => Err(other.is_not("bytes")),
        }
    }

    fn open(&mut self) -> Result<Token, Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Error::custom("values are nested too deeply")) } else { self.token() }
    }

    #[inline(never)]
    pub(super) fn open_array(&mut self) -> Result<u32, Error> {
        match self.open()? {
            Token::Array(length) => Ok(length),
            other => Err(other.is_not("an array")),
        }
    }

    #[inline(never)]
    pub(super) fn open_map(&mut self) -> Result<u32, Error> {
        match self.open()? {
            Token::Map(length) => Ok(length),
            other => Err(other.is_not("a map")),
        }
    }

    #[inline(never)]
    pub(super) fn open_struct(&mut self) -> Result<Fields, Error> {
        match self.open()? {
            Token::Array(count) => Ok(Fields { count, are_named: false }),
            Token::Map(count) => Ok(Fields { count, are_named: true }),
            other => Err(other.is_not("an array or a map")),
        }
    }

    /// Items that are left over were written by a release that stores more.
    #[inline(never)]
    pub(super) fn close(&mut self, left: u32) -> Result<(), Error> {
        self.depth -= 1;
        if left == 0 {
            Ok(())
        } else {
            Err(Error::custom(format_args!("a value has {left} more fields than are known")))
        }
    }

    #[inline(never)]
    pub(super) fn skip(&mut self) -> Result<(), Error> {
        let mut left: u64 = 1;
        while left > 0 {
            let inside = match self.token()? {
                Token::Text(length) | Token::Bytes(length) => self.content(length).map(|_| 0)?,
                Token::Array(length) => u64::from(length),
                Token::Map(length) => 2 * u64::from(length),
                Token::Nil | Token::Boolean(_) | Token::Integer(_) | Token::Float(_) => 0,
            };
            left = (left - 1).saturating_add(inside);
        }
        Ok(())
    }
}
