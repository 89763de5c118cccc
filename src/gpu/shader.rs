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
    /// Reads by vectors of four words.
    ReadQuads,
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
    /// `name_load`, `name_store` and the rest of `operand.wgsl`, which deal in values of dtype `value`. One without a
    /// name goes by its number among the launch's operands.
    Operand { name: Name, stored: DType, value: DType, binding: usize },
    /// `name_operand(i)` for each operand: how far into it element `i` of a `rank`-dimensional space lies.
    Walk { name: Name, rank: usize, operands: SmallVec<[Name; 4]> },
    /// `name_load`, for an input that is not stored. The loads of `steps` read the operands from number `first` on.
    Computed { name: Name, stored: DType, value: DType, steps: Vec<Step>, first: usize },
    /// A part of `TAIL`, which stores what `steps` give in the operand after theirs, by a walk of `rank` dimensions.
    Statement { steps: Vec<Step>, first: usize, rank: usize, by_words: bool },
}

/// An expression, written as a [`Formula`](crate::kernel::Formula) is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub operands: &'static [Name],
    pub expression: Name,
}

/// One line of a pointwise function. It names earlier ones by number, where 0 is the function's argument.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// Where element `of` lies, by an offset and `rank` sizes and strides.
    Place { of: usize, rank: usize },
    /// Bits from the parameters.
    Constant { is_wide: bool },
    /// The bits at a place in the next operand.
    Load { place: usize },
    /// The bits, as `stored`, of an expression of earlier bits, each of some dtype.
    Apply { text: Text, compute: DType, operands: SmallVec<[(usize, DType); 4]>, stored: DType },
}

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

/// The expression `bits`, of an element of dtype `stored`, as a value of dtype `value`.
fn decoded(bits: &str, stored: DType, value: DType) -> String {
    let decoded = converted(&format!("{stored}_decode({bits})"), stored, value);
    if value.itemsize() < 4 && value != stored { format!("{value}_decode({value}_encode({decoded}))") } else { decoded }
}

fn bits_type(stored: DType) -> Name {
    if stored.itemsize() == 8 { "vec2u" } else { "u32" }
}

impl Spec {
    pub fn new(kernel: Name, compute: DType) -> Self {
        Self { main: "", kernel, compute, parts: Vec::new(), bindings: Vec::new(), reports_faults: false }
    }

    /// Each storage binding, in order from binding 1.
    pub fn storage(&self) -> impl Iterator<Item = Access> {
        self.bindings.iter().copied().chain(self.reports_faults.then_some(Access::Atomic))
    }

    pub fn source(&self) -> String {
        let mut writer = Writer::default();
        writer.meanings.push(("KERNEL".into(), self.kernel.into()));
        for (binding, access) in self.storage().enumerate() {
            let name = if binding < self.bindings.len() { format!("memory{binding}") } else { "fault".into() };
            let mode = if access < Access::Write { "read" } else { "read_write" };
            let word = ["u32", "vec4u", "u32", "atomic<u32>"][access as usize];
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
                Part::Computed { name, stored, value, ref steps, first } => {
                    let (body, ty) = (writer.steps(steps, first).0, value_type(value));
                    let result = decoded(&format!("s{}", steps.len()), stored, value);
                    writer.items += &format!("fn {name}_load(s0: u32) -> {ty} {{ {body}return {result}; }}\n");
                }
                Part::Statement { ref steps, first, rank, by_words } => writer.statement(steps, first, rank, by_words),
            }
        }
        let Writer { fields, items, tail, .. } = &writer;
        let fields = format!("{fields}first_group: u32, tasks: u32, op: u32, infinity: u32");
        let generated = format!("struct Parameters {{ {fields} }}\nfn TAIL(i: u32) {{ {tail}}}\n{items}");
        link(self.main, &generated, &writer.meanings, value_type(self.compute))
    }
}

/// The generated half of a shader, as it grows.
#[derive(Default)]
struct Writer {
    /// The fields of `p`.
    fields: String,
    /// Top-level declarations, one to a line.
    items: String,
    meanings: Vec<(String, String)>,
    /// The body of `TAIL`.
    tail: String,
    /// How many operands have been defined.
    operands: usize,
    /// How many names have been made up.
    names: usize,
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

    /// Copies `operand.wgsl` for one operand, with the functions that it leaves to the launch.
    fn operand(&mut self, name: Name, stored: DType, value: DType, binding: usize, access: Access) {
        let name = if name.is_empty() { &format!("operand{}", self.operands) } else { name };
        self.operands += 1;
        self.fields += &format!("{name}_offset: u32, ");
        let form = match stored.itemsize() {
            8 => "double",
            4 => "single",
            _ => "packed",
        };
        for function in ["get", "set", "get4"] {
            self.meanings.push((format!("{name}_{function}"), format!("{name}_{function}_{form}")));
        }
        let (word, put) = match access {
            Access::Atomic => ("atomicLoad(&MEMORY[at])", "atomicStore(&MEMORY[at], word)"),
            Access::ReadQuads => ("MEMORY[at / 4u][at % 4u]", ""),
            _ => ("MEMORY[at]", "MEMORY[at] = word"),
        };
        let quad = if access == Access::ReadQuads { "MEMORY[at]" } else { "X_four_words(4u * at)" };
        let (decoded, encoded) = (decoded("bits", stored, value), converted("value", value, stored));
        let template = format!(
            "fn X_word(at: u32) -> u32 {{ return {word}; }}\n\
             fn X_quad(at: u32) -> vec4u {{ return {quad}; }}\n\
             fn X_put(at: u32, word: u32) {{ {put}; }}\n\
             fn X_decode(bits: BITS) -> VALUE {{ return {decoded}; }}\n\
             fn X_encode(value: VALUE) -> BITS {{ return {stored}_encode({encoded}); }}\n\
             {OPERAND_TEMPLATE}\n"
        );
        self.items += &rewrite(&template, &mut |word, _, out| match word {
            "BITS" => *out += bits_type(stored),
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

    /// A name that nothing else in the shader has.
    fn new_name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    /// The next parameter.
    fn word(&mut self) -> String {
        let name = self.new_name();
        self.fields += &format!("{name}: u32, ");
        format!("p.{name}")
    }

    /// An expression for the place of `element`, which takes an offset, and then each dimension's size and stride.
    fn place(&mut self, element: &str, rank: usize) -> String {
        let (mut place, mut rest) = (self.word(), element.to_owned());
        for dim in 1..=rank {
            let (size, stride) = (self.word(), self.word());
            place +=
                &if dim == rank { format!(" + {rest} * {stride}") } else { format!(" + {rest} % {size} * {stride}") };
            rest += &format!(" / {size}");
        }
        place
    }

    /// Statements that define `s1`, `s2` and so on, and the number of the operand after those that they load.
    fn steps(&mut self, steps: &[Step], mut operand: usize) -> (String, usize) {
        let mut body = String::new();
        for (step, number) in steps.iter().zip(1usize..) {
            let value = match *step {
                Step::Place { of, rank } => self.place(&format!("s{of}"), rank),
                Step::Constant { is_wide: true } => format!("vec2({}, {})", self.word(), self.word()),
                Step::Constant { is_wide: false } => self.word(),
                Step::Load { place } => {
                    operand += 1;
                    format!("operand{}_bits(s{place})", operand - 1)
                }
                Step::Apply { text, compute, ref operands, stored } => {
                    let mut call = self.formula(text, value_type(compute)) + "(";
                    // A formula may be given more inputs than it names.
                    for &(step, dtype) in operands.iter().take(text.operands.len()) {
                        call += &(decoded(&format!("s{step}"), dtype, compute) + ", ");
                    }
                    call += ")";
                    // So that a driver does not regroup or contract the arithmetic of separate ops.
                    if stored == DType::Float32 && compute == stored {
                        call = format!("settled({call})");
                    }
                    format!("{stored}_encode({})", converted(&call, compute, stored))
                }
            };
            body += &format!("let s{number} = {value}; ");
        }
        (body, operand)
    }

    /// Adds a statement to `TAIL`. Its parameters are those of its steps, its count, and those of its output's place.
    fn statement(&mut self, steps: &[Step], first: usize, rank: usize, by_words: bool) {
        let (body, out) = self.steps(steps, first);
        let bits = if let Some(&Step::Apply { stored, .. }) = steps.last() { bits_type(stored) } else { "" };
        let (count, place, last) = (self.word(), self.place("i", rank), steps.len());
        self.items += &format!(
            "fn operand{out}_value(s0: u32) -> {bits} {{ {body}return s{last}; }}\n\
             fn operand{out}_place(i: u32) -> u32 {{ return {place}; }}\n"
        );
        self.tail += &format!("operand{out}_fill_{}(i, {count}); ", if by_words { "word" } else { "element" });
    }

    /// Defines a function of values of type `ty`, and gives its name.
    fn formula(&mut self, Text { operands, expression }: Text, ty: Name) -> String {
        let text = rewrite(&expression.replace(char::is_whitespace, " "), &mut |word, rest, out| {
            match rest.trim_start().chars().next() {
                _ if word.starts_with(|c: char| c.is_ascii_digit()) => *out += &word.replace('_', ""),
                _ if matches!(word, "let" | "true" | "false") => *out += word,
                Some('(') => out.extend([ty, "_", word]),
                // After a bare name, WGSL may take `<` to open a list of template arguments.
                Some('<') => out.extend(["(v_", word, ")"]),
                // The prefix keeps names such as `target` clear of WGSL's reserved words.
                _ => out.extend(["v_", word]),
            }
        });
        let (name, mut parameters, mut body) = (self.new_name(), String::new(), String::new());
        for operand in operands {
            parameters.extend(["v_", operand, ": ", ty, ", "]);
        }
        // Each statement opens a block, since WGSL lets a name be shadowed only from an inner one.
        let statements: Vec<_> = text.trim_matches([' ', '{', '}']).split(';').collect();
        for (number, statement) in statements.iter().enumerate() {
            body.extend(["{ ", if number + 1 == statements.len() { "return " } else { "" }, statement, "; "]);
        }
        self.items += &format!("fn {name}({parameters}) -> {ty} {{ {body}{} }}\n", "}".repeat(statements.len()));
        name
    }
}
