//! Operators, their spellings and how tightly they bind.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unary {
    Not,
    Minus,
    Plus,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binary {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    Matches,
    Contains,
    StartsWith,
    EndsWith,
    Range,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Coalesce,
    /// `==` or `!=` between two ints or two strings, which fails if an operand turns out to be something else.
    Same {
        negated: bool,
        text: bool,
    },
    /// `in` with a literal range, whose bounds the right operand lists.
    Between,
    /// `in` with a list of literal strings or ints, which fails if the left operand has another type.
    Among,
}

impl Unary {
    pub fn spelled(symbol: &str) -> Option<Self> {
        match symbol {
            "!" | "not" => Some(Self::Not),
            "-" => Some(Self::Minus),
            "+" => Some(Self::Plus),
            _ => None,
        }
    }

    pub fn precedence(self) -> u8 {
        if self == Self::Not { 6 } else { 8 }
    }
}

impl Binary {
    const SPELLINGS: [(&str, Self); 24] = [
        ("||", Self::Or),
        ("or", Self::Or),
        ("&&", Self::And),
        ("and", Self::And),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("<", Self::Less),
        ("<=", Self::LessOrEqual),
        (">", Self::Greater),
        (">=", Self::GreaterOrEqual),
        ("in", Self::In),
        ("matches", Self::Matches),
        ("contains", Self::Contains),
        ("startsWith", Self::StartsWith),
        ("endsWith", Self::EndsWith),
        ("..", Self::Range),
        ("+", Self::Add),
        ("-", Self::Subtract),
        ("*", Self::Multiply),
        ("/", Self::Divide),
        ("%", Self::Remainder),
        ("**", Self::Power),
        ("^", Self::Power),
        ("??", Self::Coalesce),
    ];

    pub fn spelled(symbol: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(known, _)| *known == symbol).map(|(_, operator)| *operator)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Same { negated: true, .. } => "!=",
            Self::Same { .. } => "==",
            _ => Self::SPELLINGS.iter().find(|(_, known)| *known == self).map_or("in", |(symbol, _)| symbol),
        }
    }

    /// Higher binds tighter. 0 is left for `|`, `? :`, `if` and `let`.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Range => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide | Self::Remainder => 7,
            Self::Power => 9,
            Self::Coalesce => 10,
            _ => 3,
        }
    }

    pub fn is_ordering(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual)
    }

    /// Whether `not` may come before it.
    pub fn is_negatable(self) -> bool {
        matches!(self, Self::In | Self::Matches | Self::Contains | Self::StartsWith | Self::EndsWith)
    }
}
