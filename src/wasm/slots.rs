//! What JavaScript's handles point to. A slot has one handle, which frees it once; see `pkg/src/handle.ts`.

use std::{cell::RefCell, mem};

use wasm_bindgen::prelude::*;

use crate::{Generator, Tensor, autograd::GradFn, table::Value};

/// The position of an [`Object`]. 0 is never used, and stands for none, or for a disposed handle.
pub(super) type Slot = u32;

#[derive(Clone)]
pub(super) enum Object {
    /// Nothing, and the next free slot.
    Free(Slot),
    Tensor(Tensor),
    Generator(Generator),
    Node(GradFn),
}

struct Slots {
    objects: Vec<Object>,
    first_free: Slot,
    taken: u32,
}

thread_local! {
    static SLOTS: RefCell<Slots> = const { RefCell::new(Slots { objects: Vec::new(), first_free: 0, taken: 0 }) };
}

pub(super) fn insert(object: Object) -> Slot {
    SLOTS.with_borrow_mut(|slots| {
        slots.taken += 1;
        let slot = slots.first_free;
        match slots.objects.get_mut(slot as usize) {
            Some(place @ &mut Object::Free(next)) if slot != 0 => {
                (*place, slots.first_free) = (object, next);
                slot
            }
            _ => {
                slots.objects.resize(slots.objects.len().max(1), Object::Free(0));
                slots.objects.push(object);
                slots.objects.len() as Slot - 1
            }
        }
    })
}

pub(super) fn insert_tensor(tensor: Tensor) -> Slot {
    insert(Object::Tensor(tensor))
}

pub(super) fn insert_optional(tensor: Option<Tensor>) -> Slot {
    tensor.map_or(0, insert_tensor)
}

#[wasm_bindgen]
pub fn release(slot: u32) {
    // Dropped after the borrow ends, since a tensor may take a whole graph with it.
    let _object = SLOTS.with_borrow_mut(|slots| {
        slots.taken -= 1;
        let next = mem::replace(&mut slots.first_free, slot);
        mem::replace(&mut slots.objects[slot as usize], Object::Free(next))
    });
}

/// Drops what a slot holds, but leaves the slot taken until it is released.
#[wasm_bindgen]
pub fn vacate(slot: u32) {
    let _object = SLOTS.with_borrow_mut(|slots| mem::replace(&mut slots.objects[slot as usize], Object::Free(0)));
}

/// Another slot for the tensor in `slot`, if there is one.
#[wasm_bindgen]
pub fn duplicate(slot: u32) -> u32 {
    insert_optional(optional_tensor(slot))
}

/// Frees a slot that no handle holds, and gives its tensor.
pub(super) fn take_optional(slot: Slot) -> Option<Tensor> {
    optional_tensor(slot).inspect(|_| release(slot))
}

/// How many slots are taken.
pub(super) fn count() -> u32 {
    SLOTS.with_borrow(|slots| slots.taken)
}

pub(super) fn get(slot: Slot) -> Object {
    SLOTS.with_borrow(|slots| slots.objects.get(slot as usize).cloned().unwrap_or(Object::Free(0)))
}

/// The tensor of a handle that TypeScript has found to be a live tensor's.
pub(super) fn tensor(slot: Slot) -> Tensor {
    let Object::Tensor(tensor) = get(slot) else { wrong_class() };
    tensor
}

pub(super) fn optional_tensor(slot: Slot) -> Option<Tensor> {
    (slot != 0).then(|| tensor(slot))
}

/// Lends the tensors of several slots in the form that autograd's functions take.
pub(super) fn with_tensors<R>(slots: &[Slot], borrow: impl FnOnce(&[&Tensor]) -> R) -> R {
    let tensors: Vec<_> = slots.iter().copied().map(tensor).collect();
    borrow(&tensors.iter().collect::<Vec<_>>())
}

#[cold]
pub(super) fn wrong_class() -> ! {
    unreachable!("a slot does not hold what its handle's class says")
}

/// Puts the tensors of a result in slots.
pub(super) fn insert_all(result: &Value) -> Vec<Slot> {
    result.tensors().iter().cloned().map(insert_tensor).collect()
}
