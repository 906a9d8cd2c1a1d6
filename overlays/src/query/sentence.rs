//! One plain sentence for each event, with the values that were seen.

use crate::{Access, Allocation, Capture, Cause, Evidence, Fault, Observed, Site, counted, number};

/// A pointer below this is null plus the offset of a field or an element.
const NULL_PAGE_BYTES: u64 = 0x1_0000;

impl Capture {
    /// The sentence of the fault's first pixel.
    pub fn message(&self, fault: &Fault) -> String {
        match (&fault.cause, self.first_evidence(fault)) {
            (Cause::Message(message), _) => message.clone(),
            (_, Some(evidence)) => self.sentence(evidence),
            (_, None) => fault.kind.description().to_owned(),
        }
    }

    pub fn first_evidence(&self, fault: &Fault) -> Option<&Evidence> {
        match fault.cause {
            Cause::Evidence(index) => self.findings.evidence.get(index as usize),
            Cause::Message(_) => None,
        }
    }

    pub fn site_of(&self, evidence: &Evidence) -> &Site {
        &self.findings.sites[evidence.site as usize]
    }

    pub fn sentence(&self, evidence: &Evidence) -> String {
        let site = self.site_of(evidence);
        match evidence.observed {
            Observed::Computed { result, operands, inf_site } => {
                let made = computed(site, result, &operands[..usize::from(site.operands).min(3)]);
                // An Inf that a maths function makes on its way to a NaN is none of the user's.
                let is_same_call = |origin: &Site| !site.subject.is_empty() && origin.stack == site.stack;
                let origin = inf_site.and_then(|index| self.findings.sites.get(index as usize));
                match origin.filter(|origin| !is_same_call(origin)) {
                    Some(origin) => format!("{made}; the inf came from {}", origin_of_inf(origin)),
                    None => made,
                }
            }
            Observed::Loaded { value, access } => self.target(site, access).loaded(value),
            Observed::Access(access) => self.target(site, access).refused(),
            Observed::Ray { origin, direction, tmin, tmax } => ray(origin, direction, tmin, tmax),
            Observed::Limit(limit) if site.operation == "trace" => {
                format!(
                    "this trace nests deeper than the {limit} that the pipeline declared as maxTraceDepth"
                )
            }
            Observed::Limit(limit) => {
                format!(
                    "this loop was still going after the thread's budget of {}",
                    counted(limit, "iteration")
                )
            }
            Observed::Nothing => match site.operation.as_str() {
                "assert" if site.subject.is_empty() => "assertion failed".to_owned(),
                "assert" => format!("assertion failed: {}", site.subject),
                "trap" => "the program trapped".to_owned(),
                operation => format!("{operation} failed here; its values were not kept"),
            },
        }
    }

    fn target<'a>(&'a self, site: &'a Site, access: Access) -> Target<'a> {
        let allocation = access.allocation.and_then(|index| self.findings.allocations.get(index as usize));
        Target { site, access, allocation }
    }
}

fn origin_of_inf(site: &Site) -> String {
    let what = match site.operation.as_str() {
        _ if !site.subject.is_empty() => &site.subject,
        "load" => "a load",
        "texture" => "a texture",
        "constant" => "a constant",
        "div" | "rcp" => "a division",
        "mul" => "a multiplication",
        "add" => "an addition",
        "sub" => "a subtraction",
        operation => operation,
    };
    site.stack.first().map_or(what.to_owned(), |frame| format!("{what} at {}", frame.short()))
}

fn computed(site: &Site, result: f64, operands: &[f64]) -> String {
    let has_finite_operands = operands.iter().all(|operand| operand.is_finite());
    let operands: Vec<_> = operands.iter().map(|&operand| number(operand)).collect();
    let shown = number(result);
    let cause =
        if result.is_nan() { "got an argument outside its domain" } else { "overflowed or hit a pole" };
    let expression = match (site.operation.as_str(), operands.as_slice()) {
        ("add", [a, b]) => format!("{a} + {b}"),
        ("sub", [a, b]) => format!("{a} - {b}"),
        ("mul", [a, b]) => format!("{a} × {b}"),
        ("div", [a, b]) => format!("{a} / {b}"),
        ("rcp", [a]) => format!("1 / {a}"),
        ("fma" | "mad", [a, b, c]) => format!("{a} × {b} + {c}"),
        ("cvt", [a]) => format!("{a} converted to a narrower float"),
        ("constant", _) if site.subject.is_empty() => {
            return format!("this line gives a constant {shown}, as maths functions do outside their domain");
        }
        (operation, []) => format!("the result of {operation}"),
        (operation, operands) => format!("{operation}({})", operands.join(", ")),
    };
    match site.subject.as_str() {
        // Of the sums and products on one line, only the last is tested.
        "" if result.is_infinite() && !has_finite_operands => {
            format!("a run of sums and products overflowed to {shown}; its last step was {expression}")
        }
        "" => format!("{expression} is {shown}"),
        function if site.operation == "constant" || !has_finite_operands => {
            format!("{function} {cause}, and gave {shown}")
        }
        function => format!("{function} {cause} (inside it, {expression} is {shown})"),
    }
}

fn ray(origin: [f32; 3], direction: [f32; 3], tmin: f32, tmax: f32) -> String {
    let text = |vector: [f32; 3]| vector.map(|component| number(component.into())).join(", ");
    let is_finite = |vector: [f32; 3]| vector.iter().all(|component| component.is_finite());
    if !is_finite(direction) || direction == [0.0; 3] {
        format!("the ray's direction is ({})", text(direction))
    } else if !is_finite(origin) {
        format!("the ray's origin is ({})", text(origin))
    } else if tmin < 0.0 || tmin.is_nan() {
        format!("the ray's tmin is {}; it must be 0 or more", number(tmin.into()))
    } else {
        format!("the ray's tmin is {} and its tmax {}", number(tmin.into()), number(tmax.into()))
    }
}

/// An access, with what is known of the memory that it was meant for.
struct Target<'a> {
    site: &'a Site,
    access: Access,
    allocation: Option<&'a Allocation>,
}

impl Target<'_> {
    /// "environment texel 400,398 is NaN".
    fn loaded(&self, value: f64) -> String {
        let value = number(value);
        match (self.name(), self.texel()) {
            _ if self.site.operation == "texture" => format!("the texture gave {value}"),
            (Some(name), Some([x, y])) => format!("{name} texel {x},{y} is {value}"),
            (Some(name), None) => format!("{name}: {} is {value}", self.position()),
            (None, _) => format!("the value loaded from {:#x} is {value}", self.access.address),
        }
    }

    /// Why a check stopped the access. One that is both out of bounds and misaligned gets both reasons.
    fn refused(&self) -> String {
        let Access { address, size_bytes, pointer, start, extent_bytes, .. } = self.access;
        let what =
            format!("{} {size_bytes}-byte {}", if size_bytes == 8 { "an" } else { "a" }, self.site.operation);
        let misaligned = (!address.is_multiple_of(size_bytes.max(1).into())).then(|| {
            format!("address ends in {:#04x}; {what} needs a multiple of {size_bytes}", address & 0xff)
        });
        let name = self.name().unwrap_or_else(|| "an array".to_owned());
        let outside = if self.allocation.is_some_and(|allocation| allocation.freed) {
            format!("{name} was freed before {what} at its byte {}", self.offset_bytes())
        } else if start == 0 && extent_bytes == 0 && pointer.min(address) < NULL_PAGE_BYTES {
            format!("{what} through a null pointer, at address {address:#x}")
        } else if start == 0 && extent_bytes == 0 {
            return misaligned
                .unwrap_or_else(|| format!("{what} at {address:#x}, which is in no allocation"));
        } else if let (true, Some(misaligned)) = (self.is_inside(), &misaligned) {
            return format!("{name}: {misaligned}");
        } else if self.elements().is_some() {
            format!("{name}: {}", self.position())
        } else {
            format!("{name}: {what} at {}", self.position())
        };
        misaligned.map_or(outside.clone(), |misaligned| format!("{outside}; {misaligned}"))
    }

    fn name(&self) -> Option<String> {
        match (self.allocation, self.site.subject.as_str()) {
            (Some(allocation), _) if !allocation.label.is_empty() => Some(allocation.label.clone()),
            (Some(allocation), _) => Some(format!("the allocation at {:#x}", allocation.start)),
            (None, "") => None,
            (None, subject) => Some(subject.to_owned()),
        }
    }

    fn offset_bytes(&self) -> i128 {
        (self.access.address.wrapping_sub(self.access.start) as i64).into()
    }

    fn is_inside(&self) -> bool {
        let offset = self.offset_bytes();
        offset >= 0 && offset + i128::from(self.access.size_bytes) <= self.access.extent_bytes.into()
    }

    /// The index and the length, where a stride is known and they show what is wrong.
    fn elements(&self) -> Option<(i128, i128)> {
        let declared = self.allocation.and_then(|allocation| allocation.stride_bytes);
        let stride = i128::from(declared.or(self.site.stride_bytes).filter(|&stride| stride > 0)?);
        let (offset, extent) = (self.offset_bytes(), i128::from(self.access.extent_bytes));
        // The last element of an interleaved accessor is shorter than the stride.
        let length = if declared.is_some() { (extent + stride - 1) / stride } else { extent / stride };
        let index = offset.div_euclid(stride);
        (self.is_inside() == (0..length).contains(&index)).then_some((index, length))
    }

    /// "element 1032 of 1024" where the owner gave the stride, "index -1 of 250" where the code shows it.
    fn position(&self) -> String {
        let is_declared = self.allocation.is_some_and(|allocation| allocation.stride_bytes.is_some());
        match self.elements() {
            Some((index, length)) => {
                format!("{} {index} of {length}", if is_declared { "element" } else { "index" })
            }
            None => format!("byte {} of {}", self.offset_bytes(), self.access.extent_bytes),
        }
    }

    fn texel(&self) -> Option<[i128; 2]> {
        let row = i128::from(self.allocation?.row_elements.filter(|&row| row > 0)?);
        self.elements().map(|(index, _)| [index % row, index / row])
    }
}
