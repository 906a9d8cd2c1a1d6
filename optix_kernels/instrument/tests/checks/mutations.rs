//! Whatever parses is instrumented or refused, and never causes a panic.

use crate::harness::{OPTIONS, program};
use crate::programs::{hit_and_miss, trace};
use crate::recording::MARKERS;
use crate::snapshots::instrument;

#[test]
fn mutated_ptx_never_panics() {
    let helper =
        ".func (.param .b32 out) half(.param .b64 in) { .reg .b64 %a; .reg .f32 %v; ld.param.u64 %a, [in];
                  ld.f32 %v, [%a+4]; div.rn.f32 %v, %v, 0f40000000; st.param.f32 [out], %v; ret; }";
    let body = format!(
        ".local .align 8 .b8 __local_depot0[32]; mov.u64 %rd1, __local_depot0; add.u64 %rd2, %rd1, 8;
         again: ld.global.v2.f32 {{%f1, %f2}}, [%in+8]; st.local.v2.f32 [%rd2], {{%f1, %f2}}; mov.b64 %rd4, {{%f1, %f2}};
         {{ .param .b64 a; st.param.b64 [a], %rd2; .param .b32 b; call (b), half, (a); ld.param.f32 %f3, [b]; }}
         shfl.sync.bfly.b32 %f4|%p2, %f3, 1, 31, -1; min.f32 %f5, %f4, %x; max.f32 %f6, %f5, %f1; mov.b64 {{%r4, %r5}}, %rd4;
         cvt.rzi.u32.f32 %r0, %f6; st.global.u8 [%mine], %r0; selp.f32 %f7, %f3, %r4, %p2; {} @%p2 bra again;
         red.global.add.f32 [%mine], %f7; {MARKERS}",
        trace("%f3", "%f2")
    );
    let text = program(&(hit_and_miss("trap;") + helper), &body);
    let words: Vec<&str> = text.split_inclusive([' ', ',', ';', '.', '\n']).collect();
    let mut random = fastrand::Rng::with_seed(7);
    let mut instrumented = 0;
    for _ in 0..6000 {
        let mut mutated = words.clone();
        for _ in 0..random.usize(1..3) {
            let position = random.usize(..words.len());
            let last = words[position].chars().last();
            let alike =
                random.choice(words.iter().filter(|word| word.chars().last() == last).collect::<Vec<_>>());
            mutated[position] = if random.u8(..4) == 0 { "" } else { alike.unwrap() };
        }
        if let Ok(module) = hotpixel_ptx::parse(&mutated.concat()) {
            instrumented += usize::from(instrument(module, &OPTIONS).is_ok());
        }
    }
    assert!(instrumented > 1000, "only {instrumented} mutations got as far as the passes");
}
