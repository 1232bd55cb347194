//! Source text into tokens.

use winnow::combinator::{alt, delimited, not, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::stream::Stream;
use winnow::token::{any, one_of, take, take_till, take_until, take_while};

use crate::context::over_limit;
use crate::error::{Error, Result, quoted};
use crate::limits::{MAX_SOURCE_BYTES, MAX_TOKENS};
use crate::value::{List, ListKind, Value};

type Scan<T> = std::result::Result<T, EmptyError>;

const KEYWORDS: [&str; 11] =
    ["and", "or", "not", "in", "matches", "contains", "startsWith", "endsWith", "let", "if", "else"];
const PAIRED_SYMBOLS: [&str; 11] = ["?.", "??", "..", "::", "**", "==", "!=", "<=", ">=", "&&", "||"];
const SINGLE_SYMBOLS: &str = "()[]{}#?.:,;%+-^*/!=<>|&";

#[derive(Clone)]
pub enum Kind {
    Literal(Value),
    Name,
    /// An operator, bracket or keyword.
    Symbol,
    End,
}

#[derive(Clone)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s str,
    pub at: usize,
}

/// The tokens of `source`, of which the last is [`Kind::End`].
pub fn tokenize(source: &str) -> Result<Vec<Token<'_>>> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(over_limit(MAX_SOURCE_BYTES, "bytes"));
    }
    let mut rest = source;
    let mut tokens: Vec<Token<'_>> = Vec::new();
    loop {
        blanks(&mut rest).unwrap_or_default();
        let at = source.len() - rest.len();
        if rest.is_empty() {
            tokens.push(Token { kind: Kind::End, text: "", at });
            return Ok(tokens);
        }
        if tokens.len() == MAX_TOKENS {
            return Err(over_limit(MAX_TOKENS, "tokens").at(at));
        }
        let mut kind = token(&mut rest).map_err(|error| error.at(at))?;
        let text = &source[at..source.len() - rest.len()];
        let follows_hash = tokens.last().is_some_and(|last| last.text == "#" && last.at + 1 == at);
        if KEYWORDS.contains(&text) && !follows_hash {
            kind = Kind::Symbol;
        }
        tokens.push(Token { kind, text, at });
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    matches!(c, '_' | '$') || c.is_ascii_digit() || c.is_alphabetic()
}

/// Skips spaces and comments.
fn blanks(input: &mut &str) -> Scan<()> {
    let spaces = take_while(1.., char::is_whitespace);
    let comment = alt((preceded("//", take_till(0.., '\n')), delimited("/*", take_until(0.., "*/"), "*/")));
    repeat(0.., alt((spaces, comment))).parse_next(input)
}

fn token(input: &mut &str) -> Result<Kind> {
    let mut ahead = input.chars();
    match (ahead.next().unwrap_or_default(), ahead.next().unwrap_or_default()) {
        ('0'..='9', _) | ('.', '0'..='9') => number(input).map(Kind::Literal),
        (quote @ ('"' | '\''), _) => {
            let units = quoted_units(input, quote, false)?;
            Ok(Kind::Literal(Value::text(units.iter().map(Unit::character).collect::<String>())))
        }
        ('b' | 'B', quote @ ('"' | '\'')) => {
            *input = &input[1..];
            let bytes = quoted_units(input, quote, true)?.iter().flat_map(Unit::bytes).map(Value::Byte).collect();
            List::value(ListKind::Bytes, bytes).map(Kind::Literal)
        }
        ('`', _) => {
            raw_string(input).map(|text| Kind::Literal(Value::text(text))).map_err(|_| Error::new(UNCLOSED_STRING))
        }
        ('/', '*') => Err(Error::new("the comment is not closed").remedy("end it with */")),
        (first, _) => word_or_symbol(input).map_err(|_| {
            let error = Error::new(format!("unexpected character {}", quoted(&first.to_string())));
            match first {
                '“' | '”' | '‘' | '’' => error.remedy("use straight quotes"),
                '≤' | '≥' | '≠' => error.remedy("write <=, >= or !="),
                _ => error,
            }
        }),
    }
}

fn word_or_symbol(input: &mut &str) -> Scan<Kind> {
    alt((
        take_while(1.., is_name_character).value(Kind::Name),
        take(2usize).verify(|pair: &str| PAIRED_SYMBOLS.contains(&pair)).value(Kind::Symbol),
        one_of(|c| SINGLE_SYMBOLS.contains(c)).value(Kind::Symbol),
    ))
    .parse_next(input)
}

fn number(input: &mut &str) -> Result<Value> {
    let (radix, text) = number_text(input).map_err(|_| {
        Error::new("malformed number").remedy(r#"numbers take no unit; a length of time is written duration("5m")"#)
    })?;
    let digits = text.replace('_', "");
    let value = if radix == 10 && digits.contains(['.', 'e', 'E']) {
        digits.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
    } else {
        i64::from_str_radix(&digits, radix).ok().map(Value::Int)
    };
    value.ok_or_else(|| Error::new("the number is malformed or too large"))
}

fn number_text<'s>(input: &mut &'s str) -> Scan<(u32, &'s str)> {
    let base = alt((one_of(['x', 'X']).value(16), one_of(['o', 'O']).value(8), one_of(['b', 'B']).value(2)));
    let radix = opt(preceded('0', base)).parse_next(input)?.unwrap_or(10);
    let digits = || take_while(0.., move |c: char| c == '_' || c.is_digit(radix));
    // In `1..3` the dots are an operator.
    let fraction = opt(('.', not('.'), digits()));
    let exponent = opt((one_of(['e', 'E']), opt(one_of(['+', '-'])), digits()));
    let text = terminated((digits(), fraction, exponent).take(), not(one_of(is_name_character))).parse_next(input)?;
    Ok((radix, text))
}

const UNCLOSED_STRING: &str = "the string is not closed";

fn raw_string(input: &mut &str) -> Scan<String> {
    delimited('`', repeat(0.., alt((take_till(1.., '`'), "``".value("`")))), '`').parse_next(input)
}

/// A piece of a quoted literal. A numeric escape is a code point in a string, but one byte in `b"…"`.
#[derive(Clone)]
enum Unit {
    Character(char),
    Number(u8),
}

impl Unit {
    fn character(&self) -> char {
        match *self {
            Self::Character(c) => c,
            Self::Number(number) => number.into(),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        match *self {
            Self::Character(c) => c.to_string().into_bytes(),
            Self::Number(number) => vec![number],
        }
    }
}

fn quoted_units(input: &mut &str, quote: char, bytes: bool) -> Result<Vec<Unit>> {
    input.next_token();
    let mut units = Vec::new();
    loop {
        units.push(match input.next_token() {
            None | Some('\n') => return Err(Error::new(UNCLOSED_STRING)),
            Some(c) if c == quote => return Ok(units),
            Some('\r') => Unit::Character('\n'),
            Some('\\') => escape(input, quote, bytes).map_err(|_| {
                Error::new("the string has an invalid escape").remedy("double the backslash, or quote with backticks")
            })?,
            Some(c) => Unit::Character(c),
        });
    }
}

fn escape(input: &mut &str, quote: char, bytes: bool) -> Scan<Unit> {
    let digits = |count: std::ops::RangeInclusive<usize>, radix: u32| {
        take_while(count, move |c: char| c.is_digit(radix))
            .verify_map(move |digits| u32::from_str_radix(digits, radix).ok())
    };
    let code_point = alt((
        delimited("u{", digits(1..=6, 16), '}'),
        preceded('u', digits(4..=4, 16)),
        preceded('U', digits(8..=8, 16)),
    ))
    .verify(|&code| !bytes && code <= u32::from(char::MAX))
    .map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
    let letter = any.verify_map(|c| if c == quote || c == '\\' { Some(c) } else { control_character(c) });
    let number =
        alt((preceded('x', digits(2..=2, 16)), digits(3..=3, 8))).verify_map(|number| u8::try_from(number).ok());
    alt((code_point.map(Unit::Character), number.map(Unit::Number), letter.map(Unit::Character))).parse_next(input)
}

/// What `\n` and its kind stand for.
pub fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|place| char::from(7 + place as u8))
}

/// Whether two pieces of source differ only in spaces, comments and outer parentheses.
pub fn same_tokens(one: &str, other: &str) -> bool {
    let texts = |source| {
        let texts: Vec<&str> =
            tokenize(source).ok()?.iter().map(|token| token.text).filter(|t| !t.is_empty()).collect();
        let mut inner = &texts[..];
        while let ["(", within @ .., ")"] = inner {
            inner = within;
        }
        Some(inner.to_vec())
    };
    texts(one) == texts(other)
}
