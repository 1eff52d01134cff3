//! Turns the tables of `src/ir/tables` into enums with a static record for each variant.

pub fn alu(table: &str) -> String {
    generate("AluOp", "AluInfo", table, |row| {
        let sources: Vec<_> = row[2].split(',').map(alu_type).collect();
        let properties = flag_set("AluProperties", row[3]);
        format!("result: {}, sources: &[{}], properties: {properties}", alu_type(row[1]), sources.join(","))
    })
}

pub fn intrinsics(table: &str) -> String {
    generate("Intrinsic", "IntrinsicInfo", table, |row| {
        let properties = flag_set("IntrinsicProperties", row[3]);
        let indices: Vec<_> = items(row[4]).collect();
        let (sources, has_result) = (row[1], row[2] != "-");
        let [lanes, offset] = [row[2], row[5]].map(|cell| cell.parse::<u8>().ok());
        format!(
            "sources: {sources}, has_result: {has_result}, properties: {properties}, indices: &{indices:?},
             result_lanes: {lanes:?}, offset_source: {offset:?}"
        )
    })
}

fn generate(name: &str, record: &str, table: &str, fields: impl Fn(&[&str]) -> String) -> String {
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let each = |item: &dyn Fn(&[&str]) -> String| rows.iter().map(|row| item(row) + ",\n").collect::<String>();
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)] #[repr(u16)]
         #[doc = \"An opcode, named as in NIR.\"]
         pub enum {name} {{ {variants} }}
         impl {name} {{ #[doc = \"Every opcode, in table order.\"] pub const ALL: &[{name}] = &[{all}]; }}
         static INFO: [{record}; {count}] = [{records}];",
        variants = each(&|row| camel_case(row[0])),
        all = each(&|row| format!("{name}::{}", camel_case(row[0]))),
        count = rows.len(),
        records = each(&|row| format!("{record} {{ name: {:?}, {} }}", row[0], fields(row))),
    )
}

/// `pack_32_4x8` becomes `Pack32_4x8`: an underscore stays only between digits.
fn camel_case(name: &str) -> String {
    let mut camel = String::new();
    for word in name.split('_') {
        if camel.ends_with(|c: char| c.is_ascii_digit()) && word.starts_with(|c: char| c.is_ascii_digit()) {
            camel.push('_');
        }
        camel += &word[..1].to_uppercase();
        camel += &word[1..];
    }
    camel
}

/// Reads a type such as `float`, `uint32` or `float32x2`.
fn alu_type(text: &str) -> String {
    let (scalar, lanes) = text.split_once('x').unwrap_or((text, "0"));
    let (base, bits) = scalar.split_at(scalar.find(|c: char| c.is_ascii_digit()).unwrap_or(scalar.len()));
    let bits = if bits.is_empty() { "0" } else { bits };
    format!("AluType::new(BaseType::{}, {bits}, {lanes})", camel_case(base))
}

fn items(cell: &str) -> impl Iterator<Item = &str> {
    cell.split(',').filter(|item| *item != "-")
}

fn flag_set(name: &str, cell: &str) -> String {
    items(cell).fold(format!("{name}::empty()"), |set, flag| format!("{set}.union({name}::{})", flag.to_uppercase()))
}
