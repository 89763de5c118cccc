//! Derives each wasm file of the package from the one that is compiled, which has relaxed SIMD and shares its memory.
//!
//! That saves three compilations, and lets one copy of the JavaScript glue serve all.

use anyhow::{Context, Result, bail};
use walrus::{
    LocalId, Module, ValType,
    ir::{BinaryOp::*, Binop, Instr, InstrSeq, LocalGet, LocalSet, TernOp, TernaryOp, VisitorMut},
};

/// `pkg/src/loader.ts` picks among them.
pub const FILES: [&str; 4] =
    ["cresset.wasm", "cresset-relaxed.wasm", "cresset-threads.wasm", "cresset-relaxed-threads.wasm"];

/// The contents of [`FILES`].
pub fn derive(compiled: &[u8]) -> Result<[Vec<u8>; 4]> {
    let variant = |name: &str| {
        let mut module = Module::from_buffer(compiled)?;
        tighten(&mut module, name.contains("relaxed"))?;
        if !name.contains("threads") {
            own_memory(&mut module)?;
        }
        anyhow::Ok(module.emit_wasm())
    };
    let [a, b, c, d] = FILES.map(variant);
    Ok([a?, b?, c?, d?])
}

/// Gives the module a plain memory of its own. Atomic instructions work on that too, and with one thread none waits.
fn own_memory(module: &mut Module) -> Result<()> {
    let memory = module.memories.iter_mut().next().context("the wasm has no memory")?;
    memory.shared = false;
    module.imports.delete(memory.import.take().context("the wasm does not import its memory")?);
    Ok(())
}

/// Replaces the relaxed instructions with exact ones, but for fused multiply-adds if those are to stay.
fn tighten(module: &mut Module, keeps_fusing: bool) -> Result<()> {
    for (_, function) in module.funcs.iter_local_mut() {
        let mut tightener = Tightener { keeps_fusing, addend: module.locals.add(ValType::V128), unknown: None };
        walrus::ir::dfs_pre_order_mut(&mut tightener, function, function.entry_block());
        if let Some(unknown) = tightener.unknown {
            bail!("the wasm has {unknown}, whose result depends on the engine");
        }
    }
    Ok(())
}

struct Tightener {
    keeps_fusing: bool,
    addend: LocalId,
    /// A relaxed instruction that this cannot replace.
    unknown: Option<String>,
}

impl Tightener {
    fn replace(&mut self, instruction: Instr) -> Vec<Instr> {
        let (binary, local) = (|op| Instr::from(Binop { op }), self.addend);
        match instruction {
            Instr::TernOp(TernOp { op: TernaryOp::F32x4RelaxedMadd }) if self.keeps_fusing => vec![instruction],
            Instr::TernOp(TernOp { op: TernaryOp::F32x4RelaxedMadd }) => {
                vec![LocalSet { local }.into(), binary(F32x4Mul), LocalGet { local }.into(), binary(F32x4Add)]
            }
            // LLVM writes these for `if b < a { b } else { a }`, though they treat NaN otherwise.
            Instr::Binop(Binop { op: F32x4RelaxedMin }) => vec![binary(F32x4PMin)],
            Instr::Binop(Binop { op: F32x4RelaxedMax }) => vec![binary(F32x4PMax)],
            Instr::Binop(Binop { op: F64x2RelaxedMin }) => vec![binary(F64x2PMin)],
            Instr::Binop(Binop { op: F64x2RelaxedMax }) => vec![binary(F64x2PMax)],
            Instr::Unop(_) | Instr::Binop(_) | Instr::TernOp(_) => {
                self.unknown =
                    self.unknown.take().or(Some(format!("{instruction:?}")).filter(|name| name.contains("Relaxed")));
                vec![instruction]
            }
            _ => vec![instruction],
        }
    }
}

impl VisitorMut for Tightener {
    fn start_instr_seq_mut(&mut self, sequence: &mut InstrSeq) {
        for (instruction, place) in std::mem::take(&mut sequence.instrs) {
            sequence.instrs.extend(self.replace(instruction).into_iter().map(|step| (step, place)));
        }
    }
}
