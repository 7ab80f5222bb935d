//! The types of values, as far as arithmetic and overlap depend on them.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Integer(Precision),
    Real(Precision),
    Complex(Precision),
    Logical,
    Character,
    /// One of C's unsigned or short integers, whose arithmetic may wrap.
    Wrapping(u64),
    /// A C pointer.
    Address,
    Derived,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// Four bytes or eight, as compiler flags decide.
    Default,
    Bytes(u8),
    /// A kind whose value is not known, by the digest of its origin.
    Named(u64),
    /// The wider of two kinds that cannot be ordered, or a kind that depends on the build.
    Unsure,
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Precision {
    fn wider(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Bytes(left), Self::Bytes(right)) => Self::Bytes(left.max(right)),
            (Self::Default, Self::Bytes(bytes)) | (Self::Bytes(bytes), Self::Default) => {
                if bytes >= 8 {
                    Self::Bytes(bytes)
                } else {
                    Self::Default
                }
            }
            _ => Self::Unsure,
        }
    }

    /// Whether this has fewer digits than `other` when no flag changes the defaults.
    pub fn is_narrower_than(self, other: Self) -> bool {
        let bytes = |precision| match precision {
            Self::Default => Some(4),
            Self::Bytes(bytes) => Some(bytes),
            Self::Named(_) | Self::Unsure => None,
        };
        matches!((bytes(self), bytes(other)), (Some(own), Some(other)) if own < other)
    }
}

impl Type {
    pub const INTEGER: Self = Self::Integer(Precision::Default);
    pub const DOUBLE: Self = Self::Real(Precision::Bytes(8));

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Real(_))
    }

    pub fn is_floating(self) -> bool {
        matches!(self, Self::Real(_) | Self::Complex(_))
    }

    pub fn is_numeric(self) -> bool {
        self.is_integer() || self.is_floating() || matches!(self, Self::Wrapping(_))
    }

    /// Whether an integer of type `from` may not fit this one.
    pub fn narrows(self, from: Self) -> bool {
        matches!((self, from), (Self::Integer(own), Self::Integer(other)) if own.is_narrower_than(other))
    }

    /// Whether two types are one when no flag changes the defaults.
    pub fn is_same_kind(self, other: Self) -> bool {
        let usual = |ty| if ty == Self::INTEGER { Self::Integer(Precision::Bytes(4)) } else { ty };
        usual(self) == usual(other) && self.is_definite()
    }

    /// Whether an integer type is sure to have a value.
    pub fn holds(self, value: i64) -> bool {
        match self.precision() {
            Some(Precision::Bytes(8..)) => true,
            Some(Precision::Default | Precision::Bytes(4..)) => i32::try_from(value).is_ok(),
            Some(Precision::Bytes(2..)) => i16::try_from(value).is_ok(),
            _ => i8::try_from(value).is_ok(),
        }
    }

    /// Whether assignment copies a value of a fixed size, and does nothing else.
    pub fn is_plain(self) -> bool {
        self.is_numeric() || self == Self::Logical
    }

    /// Whether an operator or an assignment on it may be a procedure of the user's.
    pub fn may_be_overloaded(self) -> bool {
        matches!(self, Self::Derived | Self::Unknown)
    }

    pub fn precision(self) -> Option<Precision> {
        match self {
            Self::Integer(precision) | Self::Real(precision) | Self::Complex(precision) => Some(precision),
            _ => None,
        }
    }

    /// Whether two values of this type are sure to be of one type.
    pub fn is_definite(self) -> bool {
        self.is_plain() && self.precision() != Some(Precision::Unsure)
    }

    /// The type of a sum or product.
    pub fn arithmetic(self, other: Self) -> Self {
        use Type::{Complex, Integer, Real, Wrapping};
        match (self, other) {
            (named @ Integer(Precision::Named(_)), Self::INTEGER)
            | (Self::INTEGER, named @ Integer(Precision::Named(_))) => named,
            (Integer(left), Integer(right)) => Integer(left.wider(right)),
            (Real(left), Real(right)) => Real(left.wider(right)),
            (Complex(left) | Real(left), Complex(right) | Real(right)) => Complex(left.wider(right)),
            (Integer(_) | Wrapping(_), floating @ (Real(_) | Complex(_)))
            | (floating @ (Real(_) | Complex(_)), Integer(_) | Wrapping(_)) => floating,
            (Integer(_) | Wrapping(_), Integer(_) | Wrapping(_)) => {
                Wrapping(digest(self) ^ digest(other).rotate_left(1))
            }
            _ => Self::Unknown,
        }
    }

    /// Whether a pointer to one type may reach storage of the other.
    pub fn may_share_storage(self, other: Self) -> bool {
        !(self.is_floating() && (other.is_integer() || other == Self::Logical)
            || other.is_floating() && (self.is_integer() || self == Self::Logical))
    }
}
