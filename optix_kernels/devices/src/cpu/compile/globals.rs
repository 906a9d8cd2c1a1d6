//! Gives the module's variables their memory and their first values (PTX ISA section 5.4.4).

use std::sync::Arc;

use hotpixel_ptx::{Module, Operand, Space, Type, Variable};
use rustc_hash::FxHashMap;

use crate::{Buffer, Error, Memory, Result};

pub type Addresses<'a> = FxHashMap<&'a str, u64>;

/// Adds the variables to `addresses`, which holds the functions, and returns their memory by name.
pub fn run<'a>(
    module: &'a Module,
    memory: &Arc<dyn Memory>,
    addresses: &mut Addresses<'a>,
) -> Result<FxHashMap<&'a str, Buffer>> {
    let variables =
        || module.variables().filter(|variable| matches!(variable.space, Space::Const | Space::Global));
    let mut buffers = FxHashMap::default();
    for variable in variables() {
        let listed_bytes =
            variable.initializer.as_ref().map_or(0, |values| count(values) * element_bytes(variable));
        let buffer = Buffer::zeroed(memory.clone(), variable.size_bytes().max(listed_bytes as u64))?;
        addresses.insert(&variable.name, buffer.address());
        buffers.insert(variable.name.as_str(), buffer);
    }
    for variable in variables() {
        let Some(initializer) = &variable.initializer else { continue };
        let mut bytes = Vec::new();
        let buffer = &buffers[variable.name.as_str()];
        append(&mut bytes, initializer, variable, &variable.dimensions, addresses)
            .filter(|()| bytes.len() as u64 <= buffer.size_bytes())
            .ok_or_else(|| {
                Error::Compile(format!("the initialiser of `{}` does not fit its type", variable.name))
            })?;
        buffer.write(0, &bytes)?;
    }
    Ok(buffers)
}

fn element_bytes(variable: &Variable) -> usize {
    variable.ty.map_or(8, Type::size_bytes) as usize
}

fn count(values: &Operand) -> usize {
    match values {
        Operand::Vector(all) => all.iter().map(count).sum(),
        _ => 1,
    }
}

fn append(
    bytes: &mut Vec<u8>,
    value: &Operand,
    variable: &Variable,
    shape: &[u64],
    addresses: &Addresses,
) -> Option<()> {
    let Operand::Vector(all) = value else {
        let bits = match value {
            Operand::Symbol(..) | Operand::Apply(..) => address(value, addresses)?,
            _ => literal_bits(value, variable.ty?)?,
        };
        bytes.extend(&u128::from(bits).to_le_bytes()[..element_bytes(variable)]);
        return Some(());
    };
    let inner_shape = shape.get(1..).unwrap_or_default();
    let row_bytes =
        inner_shape.iter().product::<u64>() as usize * variable.lanes as usize * element_bytes(variable);
    for inner in all {
        let start = bytes.len();
        append(bytes, inner, variable, inner_shape, addresses)?;
        if matches!(inner, Operand::Vector(_)) {
            bytes.resize(bytes.len().max(start + row_bytes), 0);
        }
    }
    Some(())
}

fn address(value: &Operand, addresses: &Addresses) -> Option<u64> {
    match value {
        // A function without an address is in a table that no reachable code reads.
        Operand::Symbol(name, offset) => {
            Some(addresses.get(name.as_str()).map_or(0, |at| at.wrapping_add_signed(*offset)))
        }
        Operand::Int(value) => Some(*value as u64),
        Operand::Apply(operator, inner, offset) => {
            let whole = address(inner, addresses)?.wrapping_add_signed(*offset);
            if **operator == "generic" {
                return Some(whole);
            }
            let byte_mask = u64::from_str_radix(operator.get(2..)?, 16).ok()?;
            (whole & byte_mask).checked_shr(byte_mask.trailing_zeros())
        }
        _ => None,
    }
}

/// A number as the bits of a value of the type.
pub fn literal_bits(literal: &Operand, ty: Type) -> Option<u64> {
    Some(match (literal, ty) {
        (&Operand::Int(value), Type::Pred) => u64::from(value != 0),
        (&Operand::Int(value), Type::F32) => u64::from((value as f32).to_bits()),
        (&Operand::Int(value), Type::F64) => (value as f64).to_bits(),
        (&Operand::Int(value), _) => value as u64,
        (&Operand::F32(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
        (&Operand::F32(bits), _) => u64::from(bits),
        (&Operand::F64(bits), Type::F32 | Type::B32) => u64::from((f64::from_bits(bits) as f32).to_bits()),
        (&Operand::F64(bits), _) => bits,
        _ => return None,
    })
}
