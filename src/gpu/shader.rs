//! What makes one shader differ from another, and the WGSL that follows from it.
//!
//! A kernel in `shaders/` leaves open how its operands are stored and indexed. This writes those few functions, and the
//! linker adds the rest. Sizes, strides, offsets and scalars are never in the text: they are the fields of `p`.

use smallvec::SmallVec;

use super::library::{OPERAND_TEMPLATE, link, rewrite};
use crate::DType;

pub(super) type Name = &'static str;

/// How a shader uses a binding. Each allows what those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Access {
    Read,
    Write,
    Atomic,
}

/// Something that a launch adds to a kernel. Each takes its parameters from the next fields of `p`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Part {
    /// `p.name`, of a WGSL type.
    Parameter { name: Name, ty: Name },
    /// What a name in capitals stands for.
    Meaning { name: Name, meaning: Name },
    /// `name_load`, which gives one value of the compute type for every element.
    Constant { name: Name },
    /// `name_load`, `name_store` and the rest of `operand.wgsl`, which deal in values of dtype `value`.
    Operand { name: Name, stored: DType, value: DType, binding: usize },
    /// `name_operand(i)` for each operand: how far into it element `i` of a `rank`-dimensional space lies.
    Walk { name: Name, rank: usize, operands: SmallVec<[Name; 4]> },
    /// `evaluate(i)`: a formula of the operands [`INPUTS`], over the walk `each`.
    Formula { operands: &'static [Name], text: Name },
}

/// The names of a formula's operands in a launch.
pub(super) const INPUTS: [Name; 8] = ["in0", "in1", "in2", "in3", "in4", "in5", "in6", "in7"];

/// All that a shader's text depends on, and so the key of the pipeline cache.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Spec {
    /// One of the entry points in `launch.wgsl`.
    pub main: Name,
    pub kernel: Name,
    pub compute: DType,
    pub parts: Vec<Part>,
    pub bindings: Vec<Access>,
    /// Whether the queue's fault record is bound, after the rest.
    pub reports_faults: bool,
}

/// The WGSL type that holds a value of `dtype`.
fn value_type(dtype: DType) -> Name {
    match dtype {
        DType::Int64 => "i64",
        _ if dtype.is_floating_point() => "f32",
        _ => "i32",
    }
}

/// The expression `value`, of dtype `from`, as a value that `to` can encode.
fn converted(value: &str, from: DType, to: DType) -> String {
    match (value_type(from), value_type(to)) {
        (source, _) if to == DType::Bool => format!("i32({source}_nonzero({value}))"),
        (source, target) if source == target => value.into(),
        (source, target) => format!("{target}_from_{source}({value})"),
    }
}

impl Spec {
    /// Each storage binding, in order from binding 1.
    pub fn storage(&self) -> impl Iterator<Item = Access> {
        self.bindings.iter().copied().chain(self.reports_faults.then_some(Access::Atomic))
    }

    pub fn source(&self) -> String {
        let mut writer = Writer::default();
        writer.meanings.push(("KERNEL".into(), self.kernel.into()));
        for (binding, access) in self.storage().enumerate() {
            let name = if binding < self.bindings.len() { format!("memory{binding}") } else { "fault".into() };
            let mode = if access == Access::Read { "read" } else { "read_write" };
            let word = if access == Access::Atomic { "atomic<u32>" } else { "u32" };
            writer.items +=
                &format!("@group(0) @binding({}) var<storage, {mode}> {name}: array<{word}>;\n", binding + 1);
        }
        for part in &self.parts {
            match *part {
                Part::Parameter { name, ty } => writer.fields += &format!("{name}: {ty}, "),
                Part::Meaning { name, meaning } => writer.meanings.push((name.into(), meaning.into())),
                Part::Constant { name } => writer.constant(name, self.compute),
                Part::Operand { name, stored, value, binding } => {
                    writer.operand(name, stored, value, binding, self.bindings[binding]);
                }
                Part::Walk { name, rank, ref operands } => writer.walk(name, rank, operands),
                Part::Formula { operands, text } => writer.formula(operands, text),
            }
        }
        let generated = format!("struct Parameters {{ {}}}\n{}", writer.fields, writer.items);
        link(self.main, &generated, &writer.meanings, value_type(self.compute))
    }
}

#[derive(Default)]
struct Writer {
    fields: String,
    /// One to a line.
    items: String,
    meanings: Vec<(String, String)>,
}

impl Writer {
    fn constant(&mut self, name: Name, compute: DType) {
        self.fields += &format!("{name}_low: u32, {name}_high: u32, ");
        let bits = if compute == DType::Int64 {
            format!("vec2(p.{name}_low, p.{name}_high)")
        } else {
            format!("bitcast<T>(p.{name}_low)")
        };
        self.items += &format!("fn {name}_load(i: u32) -> T {{ return {bits}; }}\n");
    }

    fn operand(&mut self, name: Name, stored: DType, value: DType, binding: usize, access: Access) {
        self.fields += &format!("{name}_offset: u32, ");
        let (form, bits) = match stored.itemsize() {
            8 => ("double", "vec2u"),
            4 => ("single", "u32"),
            _ => ("packed", "u32"),
        };
        for function in ["load", "store"] {
            self.meanings.push((format!("{name}_{function}"), format!("{name}_{function}_{form}")));
        }
        let (get, put) = match access {
            Access::Atomic => ("atomicLoad(&MEMORY[at])", "atomicStore(&MEMORY[at], word)"),
            _ => ("MEMORY[at]", "MEMORY[at] = word"),
        };
        let mut decoded = converted(&format!("{stored}_decode(bits)"), stored, value);
        if value.itemsize() < 4 && value != stored {
            decoded = format!("{value}_decode({value}_encode({decoded}))");
        }
        let encoded = converted("value", value, stored);
        let template = format!(
            "fn X_word(at: u32) -> u32 {{ return {get}; }}\n\
             fn X_put(at: u32, word: u32) {{ {put}; }}\n\
             fn X_decode(bits: {bits}) -> VALUE {{ return {decoded}; }}\n\
             fn X_encode(value: VALUE) -> {bits} {{ return {stored}_encode({encoded}); }}\n\
             {OPERAND_TEMPLATE}\n"
        );
        self.items += &rewrite(&template, &mut |word, _, out| match word {
            "MEMORY" => *out += &format!("memory{binding}"),
            "WIDTH" => *out += &format!("{}u", 8 * stored.itemsize()),
            "VALUE" => *out += value_type(value),
            _ => match word.strip_prefix("X_") {
                Some(rest) => out.extend([name, "_", rest]),
                None => *out += word,
            },
        });
    }

    /// Dimension 0 is the fastest. The shader's compiler shares the divisions between operands.
    fn walk(&mut self, name: Name, rank: usize, operands: &[Name]) {
        for dim in 0..rank {
            self.fields += &format!("{name}_size{dim}: u32, ");
            for operand in operands {
                self.fields += &format!("{name}_{operand}_stride{dim}: u32, ");
            }
        }
        for operand in operands {
            self.items += &format!("fn {name}_{operand}(i: u32) -> u32 {{ var rest = i; var at = 0u; ");
            for dim in 0..rank - 1 {
                let size = format!("p.{name}_size{dim}");
                self.items += &format!("at += rest % {size} * p.{name}_{operand}_stride{dim}; rest /= {size}; ");
            }
            self.items += &format!("return at + rest * p.{name}_{operand}_stride{}; }}\n", rank - 1);
        }
    }

    fn formula(&mut self, operands: &[Name], text: &str) {
        let text = rewrite(&text.replace(char::is_whitespace, " "), &mut |word, rest, out| {
            match rest.trim_start().chars().next() {
                _ if word.starts_with(|c: char| c.is_ascii_digit()) => *out += &word.replace('_', ""),
                _ if matches!(word, "let" | "true" | "false") => *out += word,
                Some('(') => out.extend(["T_", word]),
                // After a bare name, WGSL may take `<` to open a list of template arguments.
                Some('<') => out.extend(["(v_", word, ")"]),
                // The prefix keeps names such as `target` clear of WGSL's reserved words.
                _ => out.extend(["v_", word]),
            }
        });
        let mut body = String::new();
        for (operand, input) in operands.iter().zip(INPUTS) {
            body += &format!("let v_{operand} = {input}_load(each_{input}(i)); ");
        }
        // Each statement opens a block, since WGSL lets a name be shadowed only from an inner one.
        let statements: Vec<_> = text.trim_matches([' ', '{', '}']).split(';').collect();
        for (number, statement) in statements.iter().enumerate() {
            body.extend(["{ ", if number + 1 == statements.len() { "return " } else { "" }, statement, "; "]);
        }
        self.items += &format!("fn evaluate(i: u32) -> T {{ {body}{} }}\n", "}".repeat(statements.len()));
    }
}
