//! The types of values and columns, and how they widen.

/// The type of a value, or of a column. A column starts as `Null`, and [widens](Kind::join) with each value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Null,
    Bool,
    Int,
    Float,
    /// An integer too large for `i64`. It counts as a number, but a column that holds one becomes text.
    BigInt,
    Text,
    /// A list that is empty or holds only nulls.
    List,
    BoolList,
    IntList,
    FloatList,
    TextList,
}

const LISTS: [(Kind, Kind); 5] = [
    (Kind::List, Kind::Null),
    (Kind::BoolList, Kind::Bool),
    (Kind::IntList, Kind::Int),
    (Kind::FloatList, Kind::Float),
    (Kind::TextList, Kind::Text),
];

impl Kind {
    /// Every kind, at the index `kind as usize`.
    pub const ALL: [Self; 11] = {
        use Kind::*;
        [Null, Bool, Int, Float, BigInt, Text, List, BoolList, IntList, FloatList, TextList]
    };

    /// The kind of a column that holds both. Commutative and associative, so pieces can be joined in any order.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        use Kind::*;
        match (self, other) {
            (BigInt, _) | (_, BigInt) => Text,
            _ if self == other => self,
            (Null, kind) | (kind, Null) => kind,
            (Int, Float) | (Float, Int) => Float,
            (IntList, FloatList) | (FloatList, IntList) => FloatList,
            (List, list) | (list, List) if list.is_list() => list,
            _ => Text,
        }
    }

    /// The kind of this list's items, or `None` if this is no list.
    pub fn item(self) -> Option<Self> {
        LISTS.iter().find(|(list, _)| *list == self).map(|&(_, item)| item)
    }

    /// The kind of a list of such items, or `None` if no column can hold one, as with a list of lists.
    pub fn list_of(self) -> Option<Self> {
        LISTS.iter().find(|(_, item)| *item == self).map(|&(list, _)| list)
    }

    #[inline]
    pub fn is_list(self) -> bool {
        self as u8 >= Self::List as u8
    }

    #[inline]
    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Float | Self::BigInt)
    }

    /// Whether a value of this kind fits in 64 bits, with no text or items beside them.
    #[inline]
    pub fn is_word(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Float)
    }

    /// What Polars calls a column of this kind.
    pub fn polars_name(self) -> &'static str {
        match self {
            Self::Bool => "Boolean",
            Self::Int => "Int64",
            Self::Null | Self::Float => "Float64",
            Self::BigInt | Self::Text => "String",
            Self::BoolList => "List(Boolean)",
            Self::IntList => "List(Int64)",
            Self::List | Self::FloatList => "List(Float64)",
            Self::TextList => "List(String)",
        }
    }

    /// The inverse of [`Self::polars_name`], or `None` for a type that no log gives.
    pub fn from_polars_name(name: &str) -> Option<Self> {
        use Kind::*;
        [Bool, Int, Float, Text, BoolList, IntList, FloatList, TextList]
            .into_iter()
            .find(|kind| kind.polars_name() == name)
    }
}
