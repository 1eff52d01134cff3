//! Puts the values of template variables, and the bodies of definitions, in place of their names.

use super::ast::{Definition, Kind, Name, Syntax};
use super::{Problem, SourceId, Span};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// How deep a pattern or expression may be after expansion. It also stops a definition that uses itself.
const MAX_DEPTH: usize = 100;
/// How many terms all the rules of a library may expand to: fifty times what all of Mesa's rules come to.
const MAX_TERMS: usize = 2_000_000;

/// Names with what they stand for. The last binding of a name counts.
pub type Scope<'s> = Vec<(&'s str, Syntax<'s>)>;

/// By name and, for a local one, by file.
pub type Definitions<'a, 's> = IndexMap<(&'s str, Option<SourceId>), &'a Definition<'s>, FxBuildHasher>;

pub struct Expander<'a, 's> {
    definitions: &'a Definitions<'a, 's>,
    terms_left: usize,
}

impl<'a, 's> Expander<'a, 's> {
    pub fn new(definitions: &'a Definitions<'a, 's>) -> Self {
        Self { definitions, terms_left: MAX_TERMS }
    }

    /// The definitions that a file can use.
    pub fn defined_names(&self, file: SourceId) -> impl Iterator<Item = &'s str> {
        self.definitions.keys().filter(move |(_, home)| home.is_none_or(|home| home == file)).map(|&(name, _)| name)
    }

    pub fn is_exhausted(&self) -> bool {
        self.terms_left == 0
    }

    /// Counts work against the limit.
    pub fn spend(&mut self, span: Span, terms: usize) -> Result<(), Problem> {
        self.terms_left = self.terms_left.saturating_sub(terms);
        if self.is_exhausted() {
            return Err(Problem::new(span, format!("templates and definitions expand to more than {MAX_TERMS} terms")));
        }
        Ok(())
    }

    pub fn expand(&mut self, syntax: &Syntax<'s>, scope: &Scope<'s>) -> Result<Syntax<'s>, Problem> {
        let mut syntax = syntax.clone();
        self.substitute(&mut syntax, scope, 0)?;
        Ok(syntax)
    }

    fn substitute(&mut self, syntax: &mut Syntax<'s>, scope: &Scope<'s>, depth: usize) -> Result<(), Problem> {
        self.visit(syntax.span, depth)?;
        let bound = |name: &Name| scope.iter().rev().find(|(text, _)| *text == name.text).map(|(_, value)| value);
        match &mut syntax.kind {
            Kind::Name(name) => {
                if let Some(value) = bound(name) {
                    syntax.kind = value.kind.clone();
                    return self.count(syntax, depth);
                }
            }
            // In `x.x` only the first `x` can be a parameter.
            Kind::Lanes(_, name) if name.text.len() == 1 || name.text.bytes().all(|c| b"xyzw".contains(&c)) => {}
            Kind::Call(name, _)
            | Kind::Intrinsic(name, _)
            | Kind::Constant(name)
            | Kind::Named(name, _)
            | Kind::Lanes(_, name) => match bound(name) {
                Some(Syntax { kind: Kind::Name(other), .. }) => *name = *other,
                Some(value) => {
                    let problem = Problem::new(name.span, format!("`{}` must stand for a name here", name.text));
                    return Err(problem.label(value.span, "it stands for this"));
                }
                None => {}
            },
            _ => {}
        }
        for child in syntax.kind.children_mut() {
            self.substitute(child, scope, depth + 1)?;
        }
        let (name, arguments) = match &mut syntax.kind {
            Kind::Name(name) => (*name, &mut Vec::new()),
            Kind::Call(name, arguments) => (*name, arguments),
            _ => return Ok(()),
        };
        let find = |home| self.definitions.get(&(name.text, home));
        let Some(definition) = find(Some(name.span.source)).or_else(|| find(None)) else { return Ok(()) };
        if arguments.len() != definition.params.len() {
            // A bare name is a variable, unless a definition without parameters has it.
            if let Kind::Name(_) = syntax.kind {
                return Ok(());
            }
            let message = format!("`{}` takes {} arguments", name.text, definition.params.len());
            return Err(Problem::new(syntax.span, message).label(definition.name.span, "it is defined here"));
        }
        let inner: Scope = definition.params.iter().map(|param| param.text).zip(std::mem::take(arguments)).collect();
        syntax.kind = definition.body.kind.clone();
        self.substitute(syntax, &inner, depth + 1)
    }

    /// Counts the terms of a value that is already expanded.
    fn count(&mut self, syntax: &mut Syntax<'s>, depth: usize) -> Result<(), Problem> {
        self.visit(syntax.span, depth)?;
        syntax.kind.children_mut().iter_mut().try_for_each(|child| self.count(child, depth + 1))
    }

    fn visit(&mut self, span: Span, depth: usize) -> Result<(), Problem> {
        if depth > MAX_DEPTH {
            let problem = Problem::new(span, format!("this is more than {MAX_DEPTH} levels deep"));
            return Err(problem.note("a pattern, predicate or constant cannot be defined through itself"));
        }
        self.spend(span, 1)
    }
}
