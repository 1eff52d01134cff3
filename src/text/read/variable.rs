//! Reads `decl_var` lines.

use super::Reader;
use super::scan::{Parsed, Scanner, fail, respaced, without_comment};
use crate::ir::{Access, Modes, Module, Type, Var, Variable};
use crate::text::words::{PRECISIONS, mode_named, mode_names};

/// What can stand before the mode.
const AUXILIARIES: [&str; 10] = [
    "bindless",
    "centroid",
    "sample",
    "patch",
    "invariant",
    "per_view",
    "per_primitive",
    "per_vertex",
    "ray_query",
    "fb_fetch_output",
];

impl<'t> Reader<'t> {
    /// Reads what follows `decl_var`. `private` is the mode of a variable that names none.
    pub(super) fn declare_variable(&mut self, line: Scanner<'t>, private: Modes) -> Parsed<()> {
        // Most declarations are of locals, and differ from an earlier one in their last word alone.
        let (head, last) = line.rest().rsplit_once(' ').unwrap_or_default();
        let is_plain = !last.bytes().any(|byte| matches!(byte, b'(' | b')' | b'=' | b'/' | b'\t'));
        let (name, variable) = match self.declarations.get(&(head, private)).filter(|_| is_plain) {
            Some(like) => (last, Variable { name: last.into(), ..like.clone() }),
            None => {
                let (name, variable) = self.variable(line, private)?;
                if is_plain && name.as_ptr() == last.as_ptr() {
                    self.declarations.insert((head, private), variable.clone());
                }
                (name, variable)
            }
        };
        let var = self.shader.module.variables.push(variable);
        self.shader.module.globals.push(var);
        match self.variables.insert(name, var) {
            Some(_) => fail(line.offset(), format!("the variable `{name}` is declared twice")),
            None => Ok(()),
        }
    }

    fn variable(&mut self, mut line: Scanner<'t>, private: Modes) -> Parsed<(&'t str, Variable)> {
        let (qualifiers, mode, access) = qualifiers(&mut line, private);
        let type_name = type_name(&mut line);
        if type_name.is_empty() {
            return line.expected("a type and a name");
        }
        let declarator = without_comment(line.rest());
        let (declarator, initializer) = match declarator.split_once('=') {
            Some((before, after)) => (before.trim_ascii_end(), Some(respaced(after).into())),
            None => (declarator, None),
        };
        let placed = declarator.strip_suffix("compact").map(str::trim_ascii_end).filter(|rest| rest.ends_with(')'));
        let (name, location) = split_parenthesized(placed.unwrap_or(declarator));
        let module = &mut self.shader.module;
        let variable = Variable {
            name: name.into(),
            ty: if type_name.contains([' ', '\t']) {
                module.types.intern(&respaced(type_name))
            } else {
                module.types.intern(type_name)
            },
            mode,
            access,
            qualifiers: module.names.intern_ref(qualifiers.as_str()),
            location: location.map(|text| respaced(text).into()),
            compact: placed.is_some(),
            initializer,
            is_listed: true,
        };
        Ok((name, variable))
    }
}

/// Whether a declaration could spell this name and type. Those of two lines that have run together fail.
pub fn is_declarable(name: &str, ty: &str) -> bool {
    let text = format!("INTERP_MODE_NONE none {ty} {name}");
    let mut line = Scanner::new(&text);
    qualifiers(&mut line, Modes::SHADER_TEMP);
    type_name(&mut line) == ty && !name.contains('=') && split_parenthesized(without_comment(line.rest())).0 == name
}

/// Declares a variable that the text only implies.
pub fn implied_variable(module: &mut Module, name: &str, ty: Type, mode: Modes, location: Option<String>) -> Var {
    let qualifiers = module.names.intern(format!("{} INTERP_MODE_NONE none ", declared_mode(mode)).into());
    let (access, location) = (Access::empty(), location.map(Into::into));
    let variable = Variable {
        name: name.into(),
        ty,
        mode,
        access,
        qualifiers,
        location,
        compact: false,
        initializer: None,
        is_listed: true,
    };
    let var = module.variables.push(variable);
    module.globals.push(var);
    var
}

fn declared_mode(mode: Modes) -> &'static str {
    mode_names(mode - Modes::PRIVATE).next().unwrap_or_default()
}

/// Splits `name (details)`. The name may be empty, or look like `(table[0][*])`.
pub fn split_parenthesized(text: &str) -> (&str, Option<&str>) {
    let mut depth = 0;
    let opens_last = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth < 0
    };
    match text.strip_suffix(')').and_then(|text| text.rsplit_once(opens_last)) {
        Some((name, details)) if name.ends_with([' ', '\t']) => (name.trim_ascii_end(), Some(details)),
        Some(("", details)) if details.contains([' ', '\t']) || details.starts_with("SYSTEM_") => ("", Some(details)),
        _ => (text, None),
    }
}

fn take_if<'t>(line: &mut Scanner<'t>, wanted: impl Fn(&str, Scanner<'t>) -> bool) -> Option<&'t str> {
    let mut after = *line;
    let token = after.token();
    (!token.is_empty() && wanted(token, after)).then(|| {
        *line = after;
        token
    })
}

/// Reads all that stands before the type, and spells it in full.
fn qualifiers(line: &mut Scanner, private: Modes) -> (String, Modes, Access) {
    let mut text = String::with_capacity(64);
    let is_interpolation = |token: &str| token.starts_with("INTERP_");
    // Whatever comes before the interpolation is a qualifier, known or not.
    let leading = line.rest().split_ascii_whitespace().take(AUXILIARIES.len()).position(is_interpolation).unwrap_or(0);
    let mut mode = None;
    for position in 0.. {
        let is_qualifier = |token: &str| AUXILIARIES.contains(&token) || mode.is_none() && mode_named(token).is_some();
        let Some(token) = take_if(line, |token, _| position < leading || is_qualifier(token)) else { break };
        match mode_named(token) {
            Some(named) => mode = Some(named),
            None => text.extend([token, " "]),
        }
    }
    let mode = mode.unwrap_or(private);
    let is_interpolation =
        |token: &str| is_interpolation(token) || ["smooth", "flat", "noperspective"].contains(&token);
    let interpolation = take_if(line, |token, _| is_interpolation(token)).and_then(|token| token.splitn(3, '_').last());
    text.extend([declared_mode(mode), " INTERP_MODE_", &interpolation.unwrap_or("NONE").to_ascii_uppercase(), " "]);

    let is_access =
        |token: &str| !Access::from_words([token]).is_empty() || token.contains('-') && !token.contains('<');
    let start = text.len();
    while let Some(token) = take_if(line, |token, _| is_access(token)) {
        text.extend([token, " "]);
    }
    let access = Access::from_words(text[start..].split(' '));
    if text.len() == start {
        take_if(line, |token, _| token == "none");
        text.push_str("none ");
    }
    let format = take_if(line, |token, after| token == "none" || !PRECISIONS.contains(&token) && is_image_next(after));
    let precision = take_if(line, |token, _| PRECISIONS.contains(&token));
    [format, precision].into_iter().flatten().for_each(|token| text.extend([token, " "]));
    (text, mode, access)
}

/// Whether an image type and a name come next, so that the word before them is a format.
fn is_image_next(mut line: Scanner) -> bool {
    take_if(&mut line, |token, _| PRECISIONS.contains(&token));
    let token = line.token();
    let is_image = ["image1D", "image2D", "image3D", "imageCube", "imageBuffer", "subpassInput"];
    (token.contains("mage") || token.contains("Input"))
        && is_image.iter().any(|kind| token.contains(kind))
        && !matches!(line.peek(), None | Some(b'(' | b'='))
}

/// A type's name, which has spaces only inside brackets, as in `coopmat<float, 16, 16>`. It is empty if one stays open.
fn type_name<'t>(line: &mut Scanner<'t>) -> &'t str {
    let name = line.balanced([b"<{([", b">})]"], |byte| byte.is_ascii_whitespace());
    if name.matches(['<', '{']).count() > name.matches(['>', '}']).count() { "" } else { name }
}
