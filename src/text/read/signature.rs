//! Reads `decl_function` lines.

use super::Reader;
use super::scan::{Parsed, Scanner, fail, respaced, without_comment};
use crate::ir::{Function, Intrinsic, Op, Param, Shader, Shape};

/// SPIR-V allows 255.
const MAX_PARAMETERS: usize = 1024;

impl<'t> Reader<'t> {
    pub(super) fn declare_function(&mut self, mut line: Scanner<'t>) -> Parsed<()> {
        let name = line.function_name();
        if name.is_empty() {
            return line.expected("a function's name");
        }
        let mut func = Function::new(&respaced(name));
        func.has_body = false;
        if line.eat("(") {
            func.params = parameters(&mut line)?;
        } else if !(line.is_done() || line.eat_word("returning") && line.eat_word("void")) {
            return fail(
                line.offset(),
                "functions that take variables are not supported; dump the shader after inlining",
            );
        }
        if !line.is_done() {
            func.attributes = format!(" {}", respaced(without_comment(line.rest()))).into();
        }
        self.add_function(name, func);
        Ok(())
    }
}

/// Reads `32 return, 32x4 color)`, or the older `2 params)`, whose shapes are left as [`Shape::NONE`].
fn parameters(line: &mut Scanner) -> Parsed<Vec<Param>> {
    let mut counted = *line;
    if let Ok(count @ ..=MAX_PARAMETERS) = counted.number("")
        && counted.eat_word("params")
        && counted.eat(")")
        // One 32-bit parameter can be called `params`, and no function has had 32.
        && count != 32
    {
        *line = counted;
        return Ok(vec![Param { shape: Shape::NONE, name: None }; count]);
    }
    let mut params = Vec::new();
    while !line.eat(")") {
        if !params.is_empty() {
            line.expect(",")?;
        }
        let shape = line.shape()?;
        let (start, ends) = (*line, |byte| b",)%/".contains(&byte));
        let mut name = line.balanced([b"(", b")"], ends).trim_ascii_end();
        // A parenthesis that the name leaves open has taken the one that ends the list.
        if line.is_done() {
            *line = start;
            name = line.take_while(|byte| !ends(byte)).trim_ascii_end();
        }
        params.push(Param { shape, name: (!name.is_empty()).then(|| name.into()) });
    }
    Ok(params)
}

/// Gives each parameter without a shape that of its loads or arguments, or else that of a pointer.
pub fn infer_parameters(shader: &mut Shader) {
    if shader.functions.items().iter().flat_map(|func| &func.params).all(|param| param.shape != Shape::NONE) {
        return;
    }
    let mut shapes = Vec::new();
    for (function, func) in shader.bodies() {
        for value in func.values() {
            match func[value].op {
                Op::Intrinsic(Intrinsic::LoadParam, indices) => {
                    let index = shader.module.indices[indices].number("param_idx");
                    shapes.extend(index.map(|index| (function, index as usize, func[value].shape)));
                }
                Op::Call(callee) => {
                    shapes.extend(
                        func.srcs(value).iter().enumerate().map(|(index, src)| (callee, index, func[src.value].shape)),
                    );
                }
                _ => {}
            }
        }
    }
    let unshaped = |param: &&mut Param| param.shape == Shape::NONE;
    for (function, index, shape) in shapes {
        if let Some(param) = shader.functions[function].params.get_mut(index).filter(unshaped) {
            param.shape = shape;
        }
    }
    let params = shader.functions.items_mut().iter_mut().flat_map(|func| &mut func.params);
    params.filter(unshaped).for_each(|param| param.shape = Shape::scalar(32));
}
