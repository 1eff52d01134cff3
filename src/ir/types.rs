//! The types of variables and derefs, learnt from their printed names.

use super::{BaseType, Interner, Shape, Table, handle};

handle! {
    /// A type. Two types are the same if their printed names are.
    pub Type
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// A scalar or a vector: what one load or store moves.
    Vector(BaseType, Shape),
    /// `length` is `None` for an array without a bound. A matrix is an array of its columns.
    Array { element: Type, length: Option<u32> },
    /// A struct, sampler, image or the like. The text does not list a struct's members.
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Types {
    names: Interner<Type, Box<str>>,
    kinds: Table<Type, TypeKind>,
}

/// More dimensions than any shader has; an array with more is [`TypeKind::Other`].
const MAX_DIMENSIONS: usize = 32;

impl Types {
    pub fn intern(&mut self, name: &str) -> Type {
        self.names.find(name).unwrap_or_else(|| {
            let kind = self.classify(name.split('#').next().unwrap_or(name)).unwrap_or(TypeKind::Other);
            self.kinds.push(kind);
            self.names.intern(name.into())
        })
    }

    pub fn name(&self, ty: Type) -> &str {
        &self.names[ty]
    }

    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind {
        self.kinds[ty]
    }

    /// The shape of a scalar or vector type.
    #[inline]
    pub fn shape(&self, ty: Type) -> Option<Shape> {
        if let TypeKind::Vector(_, shape) = self.kind(ty) { Some(shape) } else { None }
    }

    /// The element type of an array, or the column type of a matrix.
    pub fn element(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Array { element, .. } = self.kind(ty) { Some(element) } else { None }
    }

    /// How many elements, columns or lanes an index can choose from, if that is known.
    pub fn length(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Vector(_, shape) => Some(shape.lanes.into()),
            TypeKind::Array { length, .. } => length,
            TypeKind::Other => None,
        }
    }

    fn classify(&mut self, name: &str) -> Option<TypeKind> {
        // A struct's own name can hold brackets too, as in `Range<[u32; 2]>`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || "[]".contains(c));
        if name.ends_with(']')
            && let Some(start) = name[stem.len()..].find('[')
        {
            let (base, dimensions) = (&name[..stem.len() + start], &name[stem.len() + start + 1..]);
            let (length, inner) = dimensions.split_once(']').filter(|_| name.matches('[').count() <= MAX_DIMENSIONS)?;
            return Some(TypeKind::Array {
                element: self.intern(&format!("{base}{inner}")),
                length: length.parse().ok(),
            });
        }
        if let Some((prefix @ ("" | "d" | "f16"), size)) = name.split_once("mat") {
            let (columns, rest) = leading_number(size)?;
            let rows = rest.strip_prefix('x').and_then(leading_number).filter(|(_, rest)| !rest.starts_with('a'));
            let (rows, layout) = rows.unwrap_or((columns, rest));
            let element = self.intern(&format!("{prefix}vec{rows}"));
            return is_layout(layout).then_some(TypeKind::Array { element, length: Some(columns.into()) });
        }
        let (base, bits, lanes) = match name.split_once("vec") {
            Some((prefix, size)) => {
                let (lanes, _) =
                    leading_number(size).filter(|&(lanes, rest)| (2..=16).contains(&lanes) && is_layout(rest))?;
                let &(_, _, base, bits) = SCALARS.iter().find(|scalar| scalar.1 == prefix)?;
                (base, bits, lanes)
            }
            None => SCALARS.iter().find(|scalar| scalar.0 == name).map(|&(_, _, base, bits)| (base, bits, 1))?,
        };
        Some(TypeKind::Vector(base, Shape::new(bits, lanes)))
    }
}

/// The name of each scalar type, and the prefix of its vectors.
const SCALARS: [(&str, &str, BaseType, u8); 12] = [
    ("float", "", BaseType::Float, 32),
    ("int", "i", BaseType::Int, 32),
    ("uint", "u", BaseType::Uint, 32),
    ("bool", "b", BaseType::Bool, 1),
    ("double", "d", BaseType::Float, 64),
    ("float16_t", "f16", BaseType::Float, 16),
    ("int8_t", "i8", BaseType::Int, 8),
    ("uint8_t", "u8", BaseType::Uint, 8),
    ("int16_t", "i16", BaseType::Int, 16),
    ("uint16_t", "u16", BaseType::Uint, 16),
    ("int64_t", "i64", BaseType::Int, 64),
    ("uint64_t", "u64", BaseType::Uint, 64),
];

fn leading_number(text: &str) -> Option<(u8, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// Whether `text` is nothing, or an explicit stride and alignment such as `x16a0B` or `x16a0BRM`.
fn is_layout(text: &str) -> bool {
    text.is_empty() || text.starts_with('x') && text.contains('a') && text.trim_end_matches("RM").ends_with('B')
}
