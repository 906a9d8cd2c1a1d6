//! One instruction at a time, at the edges of its definition.

use std::fmt::Write;

use hotpixel_devices::{Backend, Device, Error, Result};

use crate::fixture::Fixture;

on_both_devices!(
    integers,
    bit_fields,
    floats,
    conversions,
    halves,
    comparisons,
    atomics,
    a_warp_of_one,
    fast_math,
    approximations
);

/// Code, the values of registers 1, 2 and 3 in every width, and what register 0 of some width gets.
type Case<'a> = (&'a str, &'a [u64], u64);

const NAN: u64 = 0x7fc0_0000;
const ONES: u64 = 0xffff_ffff;
const MIN: u64 = 0x8000_0000;

fn f(value: f32) -> u64 {
    u64::from(value.to_bits())
}

fn d(value: f64) -> u64 {
    value.to_bits()
}

fn i(value: i32) -> u64 {
    u64::from(value.cast_unsigned())
}

/// The values come from memory, so that no compiler folds them. `[%rd4]` is a scratch word, holding value 1.
fn evaluate(device: &dyn Device, cases: &[Case]) -> Result<Vec<u64>> {
    let (mut raygen, mut input) = (String::new(), vec![0u64; cases.len() * 3]);
    for (index, (code, values, _)) in cases.iter().enumerate() {
        input[index * 3..][..values.len()].copy_from_slice(values);
        write!(raygen, "add.u64 %rd4, %in, {};", index * 24).unwrap();
        for n in 1..=values.len() {
            let load = format!("ld.global.b64 %rd{n}, [%rd4+{}];", n * 8 - 8);
            write!(
                raygen,
                "{load} cvt.u32.u64 %r{n}, %rd{n}; cvt.u16.u64 %h{n}, %rd{n}; setp.ne.b64 %p{n}, %rd{n}, 0;"
            )
            .unwrap();
        }
        let clear = "mov.b64 %rd0, 0; mov.b32 %r0, 0; mov.b16 %h0, 0; mov.pred %p0, 0;";
        let gather =
            "cvt.u64.u32 %rd5, %r0; or.b64 %rd0, %rd0, %rd5; cvt.u64.u16 %rd5, %h0; or.b64 %rd0, %rd0, %rd5;";
        write!(
            raygen,
            "{clear} {code}; {gather} @%p0 mov.b64 %rd0, 1; st.global.b64 [%out+{}], %rd0;",
            index * 8
        )
        .unwrap();
    }
    Fixture { raygen: &raygen, input: bytemuck::cast_slice(&input), ..Fixture::default() }.run(
        device,
        1,
        cases.len(),
    )
}

/// OptiX's own translation of PTX (driver 580) gives these other results than the ISA does, or crashes on them.
const WRONG_IN_OPTIX: [&str; 7] = [
    "red.global.min.s32",
    "prmt.b32.f4e",
    "slct",
    "min.NaN",
    "setp.lt.f16x2",
    "set.gt.f16x2",
    "cvt.rn.f16x2",
];

/// OptiX refuses a few instructions of the ISA, so on a GPU each case is a module of its own.
fn check(device: &dyn Device, cases: &[Case]) {
    let is_optix = device.backend() == Backend::Optix;
    let (mut wrong, mut refused) = (Vec::new(), Vec::new());
    for batch in cases.chunks(if is_optix { 1 } else { cases.len() }) {
        if is_optix && WRONG_IN_OPTIX.iter().any(|start| batch[0].0.starts_with(start)) {
            refused.push(batch[0].0);
            continue;
        }
        match evaluate(device, batch) {
            Err(Error::Compile(_)) if is_optix => refused.push(batch[0].0),
            results => wrong.extend(batch.iter().zip(results.unwrap()).filter(|(case, got)| case.2 != *got)),
        }
    }
    println!("not run: {refused:#?}");
    assert!(wrong.is_empty(), "these cases gave the values after them: {wrong:x?}");
    assert!(refused.len() <= cases.len() / 3);
}

fn integers(device: &dyn Device) {
    check(
        device,
        &[
            ("add.s32 %r0, %r1, %r2", &[ONES, 2], 1),
            ("add.sat.s32 %r0, %r1, %r2", &[0x7fff_fff0, 0x100], 0x7fff_ffff),
            ("sub.sat.s32 %r0, %r1, %r2", &[MIN, 1], MIN),
            ("sub.s16 %h0, %h1, %h2", &[1, 2], 0xffff),
            ("mul.hi.u32 %r0, %r1, %r2", &[ONES, ONES], 0xffff_fffe),
            ("mul.hi.s32 %r0, %r1, %r2", &[i(-2), 3], ONES),
            ("mul.hi.u64 %rd0, %rd1, %rd2", &[1 << 63, 6], 3),
            ("mul.hi.s16 %h0, %h1, %h2", &[0x8000, 4], 0xfffe),
            ("mul.wide.s32 %rd0, %r1, %r2", &[i(-2), 3], (-6i64).cast_unsigned()),
            ("mul.wide.u16 %r0, %h1, %h2", &[0xffff, 2], 0x1_fffe),
            ("mad.wide.u32 %rd0, %r1, %r2, %rd3", &[ONES, 2, 1 << 40], (1 << 40) + 2 * ONES),
            ("mad.lo.s32 %r0, %r1, %r2, -1", &[6, 7], 41),
            ("mul24.lo.s32 %r0, %r1, %r2", &[0x12ff_ffff, 5], i(-5)),
            ("mul24.hi.u32 %r0, %r1, %r2", &[0xff_ffff, 0x1_0000], 0xff_ffff),
            ("div.s32 %r0, %r1, %r2", &[i(-7), 2], i(-3)),
            ("div.s32 %r0, %r1, 2", &[i(-7)], i(-3)),
            ("rem.s32 %r0, %r1, %r2", &[i(-7), 2], i(-1)),
            ("div.u32 %r0, %r1, %r2", &[7, 0], ONES),
            ("div.s32 %r0, %r1, %r2", &[MIN, ONES], MIN),
            ("rem.s64 %rd0, %rd1, %rd2", &[1 << 63, u64::MAX], 0),
            ("abs.s32 %r0, %r1", &[i(-7)], 7),
            ("neg.s64 %rd0, %rd1", &[1], u64::MAX),
            ("min.s32 %r0, %r1, %r2", &[ONES, 1], ONES),
            ("min.u32 %r0, %r1, %r2", &[ONES, 1], 1),
            ("max.s16 %h0, %h1, %h2", &[0xffff, 1], 1),
            ("sad.s32 %r0, %r1, %r2, %r3", &[i(-3), 4, 100], 107),
            ("dp4a.s32.u32 %r0, %r1, %r2, %r3", &[0x01ff_0203, 0xff02_0405, 1000], 1276),
            ("dp2a.hi.u32.s32 %r0, %r1, %r2, %r3", &[0x0002_0003, 0xff04_0000, 0], 10),
            ("add.cc.u32 %r4, %r1, %r2; addc.cc.u32 %r4, %r1, 0; addc.u32 %r0, %r3, 0", &[ONES, 1, 5], 6),
            ("sub.cc.u64 %rd5, %rd1, %rd2; subc.u64 %rd0, %rd3, 0", &[0, 1, 5], 4),
            ("mad.lo.cc.u32 %r4, %r1, %r2, %r3; madc.hi.u32 %r0, %r1, %r2, 0", &[ONES, 3, 3], 3),
            ("ld.global.s8 %r0, [%rd4+1]", &[0x8000], i(-128)),
            ("ld.global.u16 %rd0, [%rd4]", &[u64::MAX], 0xffff),
            (
                "st.global.u8 [%rd4+1], %r2; ld.volatile.global.u32 %r0, [%rd4]",
                &[0x1111_1111, 0x2233],
                0x1111_3311,
            ),
            ("ld.global.v2.b32 {%r4, %r5}, [%rd4]; mov.b64 %rd0, {%r5, %r4}", &[1 << 32 | 2], 2 << 32 | 1),
            ("mov.b32 {%h4, %h0}, %r1", &[0x1234_5678], 0x1234),
        ],
    );
}

fn bit_fields(device: &dyn Device) {
    check(
        device,
        &[
            ("shl.b32 %r0, %r1, %r2", &[1, 32], 0),
            ("shl.b64 %rd0, %rd1, %r2", &[1, 40], 1 << 40),
            ("shr.u32 %r4, %r2, 27; add.u32 %r4, %r4, 1; shr.u32 %r0, %r1, %r4", &[ONES, ONES], 0),
            ("shr.u32 %r0, %r1, 33", &[ONES], 0),
            ("shr.s32 %r0, %r1, %r2", &[MIN, 100], ONES),
            ("shr.s16 %h0, %h1, %r2", &[0x8000, 4], 0xf800),
            ("shf.l.wrap.b32 %r0, %r1, %r2, %r3", &[0xa000_0000, 0x1234_5678, 36], 0x2345_678a),
            ("shf.r.clamp.b32 %r0, %r1, %r2, %r3", &[1, 2, 40], 2),
            ("shf.r.wrap.b32 %r0, %r1, %r1, 4", &[0x1234_5678], 0x8123_4567),
            ("bfe.u32 %r0, %r1, %r2, %r3", &[0x1234_5678, 8, 12], 0x456),
            ("bfe.s32 %r0, %r1, %r2, %r3", &[0xf00, 8, 4], ONES),
            ("bfe.s32 %r0, %r1, %r2, %r3", &[ONES, 8, 0], 0),
            ("bfe.s32 %r0, %r1, %r2, %r3", &[MIN, 28, 8], i(-8)),
            ("bfe.u64 %rd0, %rd1, 32, 32", &[7 << 32], 7),
            ("bfi.b32 %r0, %r1, %r2, %r3, 8", &[0xfab, 0x1111_1111, 12], 0x111a_b111),
            ("bmsk.clamp.b32 %r0, %r1, %r2", &[4, 8], 0xff0),
            ("szext.wrap.s32 %r0, %r1, %r2", &[0x1_80, 8], i(-128)),
            ("prmt.b32 %r0, %r1, %r2, %r3", &[0x3322_8100, 0x7766_5544, 0x9047], 0xff00_4477),
            ("prmt.b32.f4e %r0, %r1, %r2, %r3", &[0x3322_1100, 0x7766_5544, 1], 0x4433_2211),
            ("lop3.b32 %r0, %r1, %r2, %r3, 0x1a", &[0xf0, 0xcc, 0xaa], 0x1a),
            ("brev.b32 %r0, %r1", &[6], 0x6000_0000),
            ("clz.b64 %r0, %rd1", &[0], 64),
            ("popc.b64 %r0, %rd1", &[u64::MAX], 64),
            ("bfind.u32 %r0, %r1", &[0], ONES),
            ("bfind.s32 %r0, %r1", &[i(-9)], 3),
            ("bfind.shiftamt.u64 %r0, %rd1", &[1], 63),
            ("cnot.b32 %r0, %r1", &[0], 1),
            ("not.pred %p0, %p1", &[1], 0),
            ("xor.pred %p0, %p1, %p2", &[1, 0], 1),
        ],
    );
}

fn floats(device: &dyn Device) {
    let ulp = f32::EPSILON;
    check(
        device,
        &[
            ("fma.rn.f32 %r0, %r1, %r2, %r3", &[f(1.0 + ulp), f(1.0 - ulp), f(-1.0)], f(-ulp * ulp)),
            ("add.rp.f32 %r0, %r1, %r2", &[f(1.0), f(1e-20)], f(1.0 + ulp)),
            ("sub.rz.f32 %r0, %r1, %r2", &[f(1.0), f(1e-20)], f(1f32.next_down())),
            ("mul.rz.f32 %r0, %r1, %r2", &[f(f32::MAX), f(2.0)], f(f32::MAX)),
            ("fma.rm.f32 %r0, %r1, %r2, %r3", &[f(0.5), f(1.9), f(12_582_912.0)], f(12_582_912.0)),
            ("div.rm.f32 %r0, %r1, %r2", &[f(1.0), f(3.0)], 0x3eaa_aaaa),
            ("sqrt.rp.f32 %r0, %r1", &[f(2.0)], 0x3fb5_04f4),
            ("add.rm.f64 %rd0, %rd1, %rd2", &[d(-1.0), d(-1e-30)], d(-1.0 - f64::EPSILON)),
            ("rcp.rn.f64 %rd0, %rd1", &[d(3.0)], d(1.0 / 3.0)),
            ("mul.f32 %r0, %r1, %r2", &[f(f32::MIN_POSITIVE), f(0.5)], 0x40_0000),
            ("mul.ftz.f32 %r0, %r1, %r2", &[f(f32::MIN_POSITIVE), f(-0.5)], f(-0.0)),
            ("mul.ftz.f32 %r0, %r1, %r2", &[0x40_0000, f(1e10)], 0),
            ("add.sat.f32 %r0, %r1, %r2", &[f(0.75), f(0.5)], f(1.0)),
            ("add.sat.f32 %r0, %r1, %r2", &[NAN, f(0.5)], 0),
            ("min.f32 %r0, %r1, %r2", &[NAN, f(2.0)], f(2.0)),
            ("max.f32 %r0, %r1, %r2", &[f(2.0), NAN], f(2.0)),
            ("max.f32 %r0, 0f00000000, %r1", &[NAN], 0),
            ("max.f64 %rd0, %rd1, %rd2", &[d(-1.0), d(-2.0)], d(-1.0)),
            ("min.NaN.f32 %r4, %r1, %r2; testp.notanumber.f32 %p0, %r4", &[f(1.0), NAN], 1),
            ("copysign.f32 %r0, %r1, %r2", &[f(-1.0), f(3.0)], f(-3.0)),
            ("abs.f32 %r4, %r1; neg.f32 %r0, %r4", &[f(-3.0)], f(-3.0)),
            (
                "mov.b32 %f0, %r1; selp.f32 %f1, %f0, 0f00000000, %p2; mov.b32 %r0, %f1",
                &[0x7f81_2345, 1],
                0x7f81_2345,
            ),
            ("cos.approx.f32 %r0, %r1", &[0], f(1.0)),
            ("ex2.approx.f32 %r0, %r1", &[f(200.0)], f(f32::INFINITY)),
            ("ex2.approx.f32 %r0, %r1", &[f(-126.0)], f(f32::MIN_POSITIVE)),
            ("ex2.approx.f32 %r0, %r1", &[f(f32::NEG_INFINITY)], 0),
            ("ex2.approx.f32 %r4, %r1; testp.notanumber.f32 %p0, %r4", &[NAN], 1),
            ("sin.approx.f32 %r4, %r1; testp.notanumber.f32 %p0, %r4", &[f(f32::INFINITY)], 1),
            ("lg2.approx.f32 %r0, %r1", &[0], f(f32::NEG_INFINITY)),
            ("lg2.approx.f32 %r0, %r1", &[f(f32::INFINITY)], f(f32::INFINITY)),
            ("lg2.approx.f32 %r4, %r1; testp.notanumber.f32 %p0, %r4", &[f(-1.0)], 1),
            ("rsqrt.approx.f32 %r0, %r1", &[0], f(f32::INFINITY)),
        ],
    );
}

fn conversions(device: &dyn Device) {
    check(
        device,
        &[
            ("cvt.rzi.s32.f32 %r0, %r1", &[f(-2.7)], i(-2)),
            ("cvt.rni.s32.f32 %r0, %r1", &[f(2.5)], 2),
            ("cvt.rmi.s32.f32 %r0, %r1", &[f(-2.1)], i(-3)),
            ("cvt.rpi.u32.f64 %r0, %rd1", &[d(2.1)], 3),
            ("cvt.rzi.s32.f32 %r0, %r1", &[f(1e20)], 0x7fff_ffff),
            ("cvt.rzi.u32.f32 %r0, %r1", &[f(-5.0)], 0),
            ("cvt.rzi.u32.f32 %r0, %r1", &[f(3e9)], 3_000_000_000),
            ("cvt.rzi.u32.f32 %r0, %r1", &[f(1e20)], ONES),
            ("cvt.rzi.s32.f32 %r0, %r1", &[NAN], 0),
            ("cvt.rzi.u32.f32 %r0, %r1", &[NAN], 0),
            ("cvt.rzi.s32.f64 %r0, %rd1", &[d(f64::NAN)], MIN),
            ("cvt.rzi.u64.f32 %rd0, %r1", &[NAN], 1 << 63),
            ("cvt.rzi.u16.f32 %h0, %r1", &[f(1e6)], 0xffff),
            ("cvt.rni.f32.f32 %r0, %r1", &[f(3.5)], f(4.0)),
            ("cvt.rzi.f64.f64 %rd0, %rd1", &[d(-3.5)], d(-3.0)),
            ("cvt.sat.f32.f32 %r0, %r1", &[f(-3.5)], 0),
            ("cvt.rn.f32.u32 %r0, %r1", &[ONES], f(4_294_967_296.0)),
            ("cvt.rz.f32.u32 %r0, %r1", &[ONES], f(4_294_967_040.0)),
            ("cvt.rm.f32.s32 %r0, %r1", &[i(-16_777_217)], f(-16_777_218.0)),
            ("cvt.rn.f32.s16 %r0, %h1", &[0xffff], f(-1.0)),
            ("cvt.rn.f32.u64 %r0, %rd1", &[u64::MAX], f(2f32.powi(64))),
            ("cvt.rp.f64.s64 %rd0, %rd1", &[(1 << 60) + 1], d(2f64.powi(60).next_up())),
            ("cvt.rz.f32.f64 %r0, %rd1", &[d(1e300)], f(f32::MAX)),
            ("cvt.rm.f32.f64 %r0, %rd1", &[d(0.1)], f(0.1f32.next_down())),
            ("cvt.f64.f32 %rd0, %r1", &[f(0.5)], d(0.5)),
            ("cvt.s64.s32 %rd0, %r1", &[ONES], u64::MAX),
            ("cvt.s32.s8 %r0, %r1", &[0x180], i(-128)),
            ("cvt.sat.u8.s32 %r0, %r1", &[300], 255),
            ("cvt.sat.s32.u64 %r0, %rd1", &[u64::MAX], 0x7fff_ffff),
            ("cvt.sat.u32.s32 %r0, %r1", &[ONES], 0),
        ],
    );
}

fn halves(device: &dyn Device) {
    check(
        device,
        &[
            ("cvt.rn.f16.f32 %h0, %r1", &[f(1.000_488_3)], 0x3c00),
            ("cvt.rp.f16.f32 %h0, %r1", &[f(1.0001)], 0x3c01),
            ("cvt.rn.f16.f32 %h0, %r1", &[f(65520.0)], 0x7c00),
            ("cvt.rz.f16.f32 %h0, %r1", &[f(1e9)], 0x7bff),
            ("cvt.rn.f16.f64 %h0, %rd1", &[d(1.0 + 2f64.powi(-11) + 1e-12)], 0x3c01),
            ("cvt.rn.f16.f32 %h0, %r1", &[f(6e-8)], 1),
            ("cvt.rn.f16.s32 %h0, %r1", &[i(-2)], 0xc000),
            ("cvt.f32.f16 %r0, %h1", &[0x3555], f(0.333_251_95)),
            ("cvt.rzi.s32.f16 %r0, %h1", &[0xc100], i(-2)),
            ("cvt.rn.f16x2.f32 %r0, %r1, %r2", &[f(1.0), f(2.0)], 0x3c00_4000),
            ("cvt.rn.bf16.f32 %h0, %r1", &[0x3f81_8000], 0x3f82),
            ("add.f16 %h0, %h1, %h2", &[0x3c00, 0x4000], 0x4200),
            ("mul.f16x2 %r0, %r1, %r2", &[0x4000_4200, 0x4000_b800], 0x4400_be00),
            ("fma.rn.relu.f16 %h0, %h1, %h2, %h3", &[0xc000, 0x4000, 0x3c00], 0),
            ("fma.rn.bf16x2 %r0, %r1, %r2, %r3", &[0x4000_4040, 0x4000_4000, 0x3f80_3f80], 0x40a0_40e0),
            ("max.f16 %h0, %h1, %h2", &[0x7e00, 0xc000], 0xc000),
            ("setp.lt.f16x2 %p4|%p0, %r1, %r2", &[0x3c00_4400, 0x4000_4000], 1),
            ("set.gt.f16x2.f16x2 %r0, %r1, %r2", &[0x3c00_4400, 0x4000_4000], 0x3c00),
        ],
    );
}

fn comparisons(device: &dyn Device) {
    check(
        device,
        &[
            ("setp.lt.s32 %p0, %r1, %r2", &[ONES, 0], 1),
            ("setp.lt.u32 %p0, %r1, %r2", &[ONES, 0], 0),
            ("setp.hs.u64 %p0, %rd1, %rd2", &[u64::MAX, 0], 1),
            ("setp.ne.f32 %p0, %r1, %r2", &[NAN, 0], 0),
            ("setp.neu.f32 %p0, %r1, %r2", &[NAN, 0], 1),
            ("setp.geu.f32 %p0, %r1, %r2", &[NAN, 0], 1),
            ("setp.eq.f32 %p0, %r1, %r2", &[f(-0.0), 0], 1),
            ("setp.eq.and.s32 %p4|%p0, %r1, %r2, !%p3", &[1, 2, 0], 1),
            ("set.le.u32.f32 %r0, %r1, %r2", &[f(1.0), f(1.0)], ONES),
            ("set.ne.f32.s32 %r0, %r1, %r2", &[1, 2], f(1.0)),
            ("selp.b64 %rd0, %rd1, %rd2, %p3", &[1, 2, 0], 2),
            ("setp.ltu.f32 %p4, %r1, %r2; selp.f32 %r0, %r2, %r3, %p4", &[NAN, f(2.0), f(3.0)], f(2.0)),
            ("setp.gt.f64 %p4, %rd1, %rd2; selp.f64 %rd0, %rd1, %rd2, %p4", &[d(1.0), d(2.0)], d(2.0)),
            ("setp.gt.f32 %p4, %r1, 0f3F800000; selp.f32 %r0, 0f3F800000, %r1, %p4", &[NAN], NAN),
            ("setp.gt.f32 %p4, %r1, 0f3F800000; selp.f32 %r0, 0f3F800000, %r1, %p4", &[f(2.0)], f(1.0)),
            ("setp.lt.f32 %p4, %r1, %r2; selp.f32 %r0, %r2, %r1, %p4", &[f(1.0), f(2.0)], f(2.0)),
            ("slct.u32.f32 %r0, %r1, %r2, %r3", &[1, 2, f(-0.0)], 1),
            ("slct.u32.s32 %r0, %r1, %r2, %r3", &[1, 2, ONES], 2),
            ("testp.finite.f32 %p0, %r1", &[f(f32::MIN)], 1),
            ("testp.finite.f32 %p0, %r1", &[NAN], 0),
            ("testp.infinite.f64 %p0, %rd1", &[d(f64::NEG_INFINITY)], 1),
            ("testp.subnormal.f32 %p0, %r1", &[1], 1),
            ("testp.normal.f32 %p0, %r1", &[1], 0),
            ("@!%p1 add.u32 %r0, %r2, 1; @%p1 div.u32 %r0, %r2, 2", &[0, 8], 9),
        ],
    );
}

fn atomics(device: &dyn Device) {
    check(
        device,
        &[
            ("atom.global.add.u32 %r0, [%rd4], %r2", &[5, 1], 5),
            ("red.global.min.s32 [%rd4], %r2; ld.global.u32 %r0, [%rd4]", &[5, ONES], ONES),
            ("red.max.u64 [%rd4], %rd2; ld.u64 %rd0, [%rd4]", &[5, 1 << 63], 1 << 63),
            ("atom.cas.b32 %r4, [%rd4], %r2, %r3; ld.u32 %r0, [%rd4]", &[5, 5, 7], 7),
            ("atom.cas.b64 %rd5, [%rd4], %rd2, %rd3; membar.gl; ld.u64 %rd0, [%rd4]", &[5, 6, 7], 5),
            ("atom.exch.b32 %r4, [%rd4], %r2; ld.u32 %r0, [%rd4]", &[5, 6], 6),
            ("atom.inc.u32 %r4, [%rd4], %r2; ld.u32 %r0, [%rd4]", &[5, 5], 0),
            ("atom.dec.u32 %r4, [%rd4], %r2; ld.u32 %r0, [%rd4]", &[0, 9], 9),
            ("atom.add.f64 %rd5, [%rd4], %rd2; ld.u64 %rd0, [%rd4]", &[d(1.5), d(2.0)], d(3.5)),
            (
                "atom.add.noftz.f16x2 %r4, [%rd4], %r2; ld.u32 %r0, [%rd4]",
                &[0x3c00_4000, 0x3c00_3c00],
                0x4000_4200,
            ),
        ],
    );
}

fn a_warp_of_one(device: &dyn Device) {
    check(
        device,
        &[
            ("activemask.b32 %r4; popc.b32 %r0, %r4", &[], 1),
            ("activemask.b32 %r4; vote.sync.ballot.b32 %r5, %p1, %r4; setp.eq.b32 %p0, %r4, %r5", &[1], 1),
            ("activemask.b32 %r4; vote.sync.any.pred %p0, !%p1, %r4", &[1], 0),
            (
                "activemask.b32 %r4; mov.u32 %r5, %laneid; shfl.sync.idx.b32 %r0|%p4, %r1, %r5, 31, %r4",
                &[7],
                7,
            ),
            ("mov.u64 %rd5, %clock64; mov.u64 %rd6, %clock64; setp.ge.u64 %p0, %rd6, %rd5", &[], 1),
        ],
    );
}

fn fast_math(device: &dyn Device) {
    check(
        device,
        &[
            ("mul.ftz.f32 %r0, %r1, %r2", &[f(f32::MIN_POSITIVE), f(-0.5)], f(-0.0)),
            ("fma.rn.ftz.f32 %r0, %r1, %r2, %r3", &[0x40_0000, f(1e10), 0], 0),
            ("setp.gt.ftz.f32 %p0, %r1, 0f00000000", &[1], 0),
            ("rcp.approx.ftz.f32 %r0, %r1", &[0x7f_ffff], f(f32::INFINITY)),
            ("rcp.approx.ftz.f32 %r0, %r1", &[f(-3e38)], f(-0.0)),
            ("rcp.approx.ftz.f32 %r0, %r1", &[f(-4.0)], f(-0.25)),
            ("sqrt.approx.ftz.f32 %r0, %r1", &[MIN | 1], f(-0.0)),
            ("rsqrt.approx.ftz.f32 %r0, %r1", &[1], f(f32::INFINITY)),
            ("rsqrt.approx.ftz.f32 %r0, %r1", &[f(f32::INFINITY)], 0),
            ("rsqrt.approx.ftz.f32 %r0, %r1", &[f(4.0)], f(0.5)),
            ("mov.b32 %f0, %r1; selp.f32 %r0, %f0, %r2, %p1", &[1, 2], 1),
        ],
    );
}

/// The bounds are those of the PTX ISA, rounded up: absolute below one, and relative above.
fn approximations(device: &dyn Device) {
    type Exact = fn(f64) -> f64;
    let functions: [(&str, Exact, [f32; 2], f64); 6] = [
        ("sin", f64::sin, [-3.1, 3.1], 7e-7),
        ("cos", f64::cos, [-3.1, 3.1], 7e-7),
        ("ex2", f64::exp2, [-3.0, 120.0], 2.4e-7),
        ("lg2", f64::log2, [1e-3, 9.0], 2.4e-7),
        ("rsqrt", |x| x.sqrt().recip(), [1e-3, 9.0], 2.4e-7),
        ("tanh", f64::tanh, [-4.0, 4.0], 5e-4),
    ];
    for (name, exact, [low, high], bound) in functions {
        let inputs: Vec<_> = (0..4096).map(|step| low + (high - low) * step as f32 / 4095.0).collect();
        let raygen = format!(
            "mul.wide.u32 %rd0, %x, 4; add.u64 %in, %in, %rd0; add.u64 %out, %out, %rd0;
            ld.global.f32 %f0, [%in]; {name}.approx.f32 %f0, %f0; st.global.f32 [%out], %f0;"
        );
        let fixture = Fixture { raygen: &raygen, input: bytemuck::cast_slice(&inputs), ..Fixture::default() };
        for (&x, got) in inputs.iter().zip(fixture.run::<f32>(device, 4096, 4096).unwrap()) {
            let wanted = exact(f64::from(x));
            assert!(
                (f64::from(got) - wanted).abs() <= bound * wanted.abs().max(1.0),
                "{name}({x}) = {got}, not {wanted}"
            );
        }
    }
}
