//! Regular expressions in Go's syntax (RE2), run by the `regex` crate.
//!
//! The two syntaxes look alike but differ: in Go `\d`, `\w`, `\s` and `\b` are ASCII, `[a&&b]` and a stray `{` are
//! plain characters, and `a**` is an error. So a pattern is read by Go's rules and written out again without ambiguity.

use regex::{Regex, RegexBuilder};
use winnow::ascii::digit1;
use winnow::combinator::{alt, delimited, eof, fail, not, opt, preceded, repeat, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{any, none_of, one_of, rest, take, take_until, take_while};

use crate::context::{Context, over_limit};
use crate::error::{Error, Result};
use crate::limits::{MAX_COMPILED_REGEX_BYTES, MAX_REGEX_BYTES, MAX_REGEX_DEPTH};
use crate::syntax::control_character;
use crate::value::decode;

type Scan<T> = std::result::Result<T, EmptyError>;

/// The most that Go lets counted repetitions multiply to.
const MAX_REPEATS: usize = 1000;

/// The price of compiling, which also bounds how many patterns one evaluation can hold.
const STEPS_PER_PATTERN: usize = 40_000;
const STEPS_PER_BYTE: usize = 256;

const SMALL_COMPILED_BYTES: usize = 64 << 10;
/// A forward and a reverse automaton, each with a cache.
const SIZE_LIMITS_PER_PATTERN: usize = 4;

pub struct Pattern {
    regex: Regex,
    /// About how many states matching may have to track.
    states: usize,
}

impl Pattern {
    pub fn compile(source: &[u8], context: &mut Context) -> Result<Self> {
        Self::compile_within(source, &[SMALL_COMPILED_BYTES, MAX_COMPILED_REGEX_BYTES], context)
    }

    /// For a pattern that outlives the evaluation.
    pub fn compile_small(source: &[u8], context: &mut Context) -> Result<Self> {
        Self::compile_within(source, &[SMALL_COMPILED_BYTES], context)
    }

    /// The `regex` crate does not report a compiled size, so each of `size_limits` is paid for and tried in turn.
    fn compile_within(source: &[u8], size_limits: &[usize], context: &mut Context) -> Result<Self> {
        if source.len() > MAX_REGEX_BYTES {
            return Err(over_limit(MAX_REGEX_BYTES, "bytes in a regular expression"));
        }
        context.spend_steps(STEPS_PER_PATTERN + source.len() * STEPS_PER_BYTE)?;
        let (translated, states) = translate(std::str::from_utf8(source).map_err(invalid)?)?;
        context.spend_steps(folded_wide_classes(&translated) * STEPS_PER_PATTERN)?;
        let mut exceeded_limit = 0;
        for &size_limit in size_limits {
            context.spend_memory(size_limit * SIZE_LIMITS_PER_PATTERN)?;
            match RegexBuilder::new(&translated).size_limit(size_limit).dfa_size_limit(size_limit).build() {
                Ok(regex) => return Ok(Self { regex, states }),
                Err(regex::Error::CompiledTooBig(limit)) => exceeded_limit = limit,
                Err(cause) => return Err(invalid(cause)),
            }
        }
        Err(over_limit(exceeded_limit, "bytes in a compiled regular expression"))
    }

    /// The steps that matching may take at worst.
    pub fn cost(&self, text: &[u8]) -> usize {
        text.len().saturating_mul(self.states) / 32
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.regex.is_match(&decode(text))
    }
}

/// Ignoring case takes time for each character of a class, so a class that may span much of Unicode costs extra.
fn folded_wide_classes(translated: &str) -> usize {
    if !translated.contains("(?i") {
        return 0;
    }
    let high_ranges = translated.split(r"-\x{").skip(1).filter(|end| end.find('}') > Some(3));
    high_ranges.count() + translated.matches("[^").count() + translated.matches(r"\p").count()
}

#[derive(Clone)]
enum Item {
    Atom(String),
    Quoted(String),
    Flags(String),
    Open(String),
    Close,
    Or,
    /// The operator, and how many copies it makes.
    Repeat(String, usize),
}

/// The size of a part of a pattern once its repetitions are written out.
#[derive(Clone, Copy, Default)]
struct Extent {
    states: usize,
    repeats: usize,
}

const ATOM: Extent = Extent { states: 1, repeats: 1 };

fn translate(mut source: &str) -> Result<(String, usize)> {
    let mut out = String::new();
    let mut outer = Vec::new();
    let mut group = Extent::default();
    // What a repetition would apply to.
    let mut last: Option<Extent> = None;
    while !source.is_empty() {
        let (text, operand) = match item(&mut source).map_err(invalid)? {
            Item::Atom(text) => (text, Some(ATOM)),
            Item::Quoted(text) if text.is_empty() => continue,
            Item::Quoted(text) => {
                group.states += text.len();
                (text.chars().map(literal).collect(), Some(ATOM))
            }
            Item::Flags(text) => (text, None),
            Item::Or => ("|".into(), None),
            Item::Open(_) if outer.len() == MAX_REGEX_DEPTH => {
                return Err(over_limit(MAX_REGEX_DEPTH, "levels of groups in a regular expression"));
            }
            Item::Open(text) => {
                outer.push(std::mem::take(&mut group));
                (text, None)
            }
            Item::Close => (")".into(), Some(std::mem::replace(&mut group, outer.pop().ok_or(()).map_err(invalid)?))),
            Item::Repeat(text, copies) => {
                let operand = last.ok_or(()).map_err(invalid)?;
                group.repeats = group.repeats.max(operand.repeats.max(1) * copies);
                group.states += operand.states * copies;
                (text, None)
            }
        };
        if let Some(operand) = operand {
            group = Extent { states: group.states + operand.states, repeats: group.repeats.max(operand.repeats) };
        }
        if group.repeats > MAX_REPEATS {
            return Err(over_limit(MAX_REPEATS, "repetitions in a regular expression"));
        }
        group.states = group.states.min(MAX_COMPILED_REGEX_BYTES);
        last = operand;
        out += &text;
    }
    Ok((out, group.states))
}

fn item(input: &mut &str) -> Scan<Item> {
    let atom = |text: &str| Item::Atom(text.into());
    let assertion = alt((
        alt((".", "^", "$", r"\A", r"\z")).map(atom),
        alt((r"\b", r"\B")).map(|boundary| Item::Atom(format!("(?-u:{boundary})"))),
    ));
    let quoted = preceded(r"\Q", alt((terminated(take_until(0.., r"\E"), r"\E"), rest)));
    alt((
        alt((preceded('(', opening), ')'.value(Item::Close), '|'.value(Item::Or))),
        repetition,
        assertion,
        quoted.map(|text: &str| Item::Quoted(text.into())),
        alt((class, named_class, preceded(not(one_of(['(', '['])), character).map(literal))).map(Item::Atom),
    ))
    .parse_next(input)
}

fn opening(input: &mut &str) -> Scan<Item> {
    let name = delimited(alt(("?P<", "?<")), take_while(1.., ('a'..='z', 'A'..='Z', '0'..='9', '_')), '>');
    let flags = |least| take_while(least.., ['i', 'm', 's', 'U']);
    let flagged = ('?', flags(0usize), opt(preceded('-', flags(1usize))), one_of([':', ')'])).map(
        |(_, on, off, end): (char, &str, Option<&str>, char)| {
            // Go lets a flag repeat. `x` is never on, so turning it off is a filler that keeps the group valid.
            let off = off.unwrap_or_default();
            let on: String = "imsU".chars().filter(|&flag| on.contains(flag) && !off.contains(flag)).collect();
            let off: String = "imsU".chars().filter(|&flag| off.contains(flag)).collect();
            let text = format!("(?{on}-{off}x{end}");
            if end == ':' { Item::Open(text) } else { Item::Flags(text) }
        },
    );
    alt((alt((name.void(), not('?'))).value(Item::Open("(?:".into())), flagged)).parse_next(input)
}

fn repetition(input: &mut &str) -> Scan<Item> {
    let count = || {
        digit1
            .verify(|digits: &str| digits == "0" || !digits.starts_with('0'))
            .map(|digits: &str| digits.parse().unwrap_or(usize::MAX).min(MAX_REPEATS + 1))
    };
    let counted = delimited('{', (count(), opt(preceded(',', opt(count())))), '}')
        .map(|(least, most): (usize, Option<Option<usize>>)| least.max(most.flatten().unwrap_or(0)));
    terminated(alt((one_of(['*', '+', '?']).value(1), counted)), opt('?'))
        .with_taken()
        .map(|(copies, text): (usize, &str)| Item::Repeat(text.into(), copies))
        .parse_next(input)
}

fn class(input: &mut &str) -> Scan<String> {
    let negated = preceded('[', opt('^')).parse_next(input)?.is_some();
    // A `]` that comes first is a member.
    let first = class_member(input)?;
    let others: Vec<String> = terminated(repeat(0.., preceded(not(']'), class_member)), ']').parse_next(input)?;
    Ok(format!("[{}{first}{}]", if negated { "^" } else { "" }, others.concat()))
}

fn class_member(input: &mut &str) -> Scan<String> {
    const POSIX: [&str; 14] = [
        "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper",
        "word", "xdigit",
    ];
    if let Some(name) = opt(delimited("[:", take_until(0.., ":]"), ":]")).parse_next(input)? {
        let known = POSIX.contains(&name.strip_prefix('^').unwrap_or(name));
        return if known { Ok(format!("[:{name}:]")) } else { fail(input) };
    }
    if let Some(class) = opt(named_class).parse_next(input)? {
        return Ok(class);
    }
    let low = character(input)?;
    match opt(('-', not(alt(("]", eof))))).parse_next(input)? {
        Some(_) => Ok(format!("{}-{}", literal(low), literal(character(input)?))),
        None => Ok(literal(low)),
    }
}

/// `\d`, `\pL`, `\p{Greek}` and their kind.
fn named_class(input: &mut &str) -> Scan<String> {
    let letter = preceded('\\', one_of(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P'])).parse_next(input)?;
    let mut negated = letter.is_ascii_uppercase();
    let members = match letter.to_ascii_lowercase() {
        'd' => "0-9".into(),
        's' => r"\t\n\f\r ".into(),
        'w' => "0-9A-Za-z_".into(),
        _ => {
            let braced = delimited('{', (opt('^'), take_while(1.., ('a'..='z', 'A'..='Z', '_'))), '}');
            let (caret, name) = alt((braced, take(1usize).map(|name| (None, name)))).parse_next(input)?;
            negated ^= caret.is_some();
            unicode_class(name).ok_or(EmptyError)?
        }
    };
    Ok(format!("[{}{members}]", if negated { "^" } else { "" }))
}

/// Go knows categories and the full names of scripts, but no other properties, script codes or `Is` prefixes.
fn unicode_class(name: &str) -> Option<String> {
    const FOUR_LETTER_SCRIPTS: [&str; 9] = ["Ahom", "Cham", "Kawi", "Lisu", "Miao", "Modi", "Newa", "Thai", "Toto"];
    let category = format!(r"\p{{gc={name}}}");
    if name.to_ascii_lowercase().starts_with("is") {
        None
    } else if Regex::new(&format!("{category}{{0}}")).is_ok() {
        Some(category)
    } else {
        (name.len() != 4 || FOUR_LETTER_SCRIPTS.contains(&name)).then(|| format!(r"\p{{sc={name}}}"))
    }
}

fn character(input: &mut &str) -> Scan<char> {
    let code = |radix| move |digits: &str| u32::from_str_radix(digits, radix).ok().and_then(char::from_u32);
    let hex = |c: char| c.is_ascii_hexdigit();
    let escape = alt((
        preceded('x', alt((delimited('{', take_while(1.., hex), '}'), take_while(2, hex)))).verify_map(code(16)),
        // A lone digit other than 0 would be a back-reference.
        take_while(1..=3, '0'..='7').verify(|digits: &str| digits.len() > 1 || digits == "0").verify_map(code(8)),
        none_of('b').verify_map(control_character),
        any.verify(|c: &char| c.is_ascii() && !c.is_ascii_alphanumeric()),
    ));
    alt((preceded('\\', escape), none_of('\\'))).parse_next(input)
}

fn literal(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}

fn invalid<Cause>(_: Cause) -> Error {
    Error::new("the regular expression is invalid").remedy("use Go's syntax, which has no look-around")
}
