//! Markers, the mapping of launches to pixels, and full tables.

use std::sync::Arc;

use hotpixel_devices::Device;
use hotpixel_instrument::{Checks, Launch, Mapping, Options};
use hotpixel_overlays::{Kind::*, Observed, Values};

use crate::floats::THREE_ROOTS;
use crate::harness::{Case, OPTIONS, program};
use crate::programs::{hit_and_miss, trace};

crate::on_both_devices!(
    markers_fill_channels_and_name_what_a_fault_was_found_on,
    launch_indices_map_to_pixels,
    the_rays_of_a_pixels_threads_add_up,
    counts_stay_exact_when_the_details_are_full,
    only_the_chosen_kinds_are_reported,
    a_deliberate_inf_is_a_fault_only_as_radiance,
    screening_suspects_only_frames_with_a_fault,
    a_focus_explains_its_own_faults_and_only_suspects_the_others,
);

pub const MARKERS: &str = "
    //hotpixel marker.sample 6;
    //hotpixel marker.hit 4, %i;
    div.rn.f32 %f1, %x, %x; setp.ne.u32 %p1, %i, 3; selp.u32 %r1, 1, 0, %p1;
    //hotpixel marker.first_hit 4, %i, 2, %x, %x, %x, 0f3F000000, %x;
    //hotpixel marker.watch \"x\", %x;
    //hotpixel marker.assert %r1, \"i != 3\";
    //hotpixel marker.hit 5, 0;
    //hotpixel marker.radiance %f1, %f1, %f1, %i;";

fn markers_fill_channels_and_name_what_a_fault_was_found_on(device: &Arc<dyn Device>) {
    let ptx = program("", MARKERS);
    let outcome =
        Case { options: Options { whole_pipeline: true, ..OPTIONS }, launches: 2, ..Case::new(&ptx) }
            .run(device);
    assert_eq!(outcome.faults(), [(Nan, 3, 1), (Assert, 6, 1)]);
    let evidence = outcome.evidence(Assert);
    assert_eq!((evidence.launch, evidence.sample, evidence.object, evidence.primitive), (0, 6, 4, 3));
    assert_eq!(outcome.capture.findings.sites[evidence.site as usize].subject, "i != 3");

    assert_eq!(outcome.evidence(Nan).object, 4, "where it was made, not where it escaped");

    let channel =
        |name: &str| &outcome.capture.channels.iter().find(|channel| channel.name == name).unwrap().values;
    assert_eq!(channel("depth"), &Values::Counts((0..8).collect()));
    assert_eq!(channel("primitive"), &Values::Ids((0..8).collect()));
    assert_eq!(channel("uv"), &Values::Pairs((0..8).map(|x| [0.5, x as f32]).collect()));
    assert_eq!(channel("watch.x"), &Values::Scalars((0..8).map(|x| x as f32).collect()));
    assert!(matches!(channel("cost"), Values::Scalars(cycles) if cycles.iter().all(|&cycles| cycles > 0.0)));
}

fn launch_indices_map_to_pixels(device: &Arc<dyn Device>) {
    let ptx = program("", "setp.ge.u32 %p1, %i, 5; @%p1 st.global.u32 [%out+-4], %i;");
    let pixels = |frame, mapping| {
        let launch = Launch { size: [8, 1, 1], mapping, max_trace_depth: 1 };
        let findings = Case { frame, launch, ..Case::new(&ptx) }.run(device).capture.findings;
        assert_eq!(findings.faults[0].events, 3);
        (
            findings.faults[0].first_pixel,
            findings.sightings.iter().map(|s| (s.pixel, s.events)).collect::<Vec<_>>(),
        )
    };
    assert_eq!(pixels([10, 3], Mapping::Grid { origin: [3, 2] }), (Some([8, 2]), vec![(28, 1), (29, 1)]));
    assert_eq!(
        pixels([2, 2], Mapping::Folded { threads_per_pixel: 2 }),
        (Some([0, 1]), vec![(2, 1), (3, 2)])
    );
    assert_eq!(pixels([0, 0], Mapping::Unmapped), (None, vec![]));
}

fn counts_stay_exact_when_the_details_are_full(device: &Arc<dyn Device>) {
    let overruns: String =
        (0..9).map(|line| format!("st.global.u32 [%out+{}], %i;\n", 1024 + 4 * line)).collect();
    let ptx = program("", &format!("{overruns} ld.global.u32 %r1, [%in+2]; st.global.u32 [%out], %r1;"));
    let launch =
        Launch { size: [128, 128, 1], mapping: Mapping::Grid { origin: [0, 0] }, max_trace_depth: 1 };
    let findings =
        Case { frame: [128, 128], launch, launches: 2, ..Case::new(&ptx) }.run(device).capture.findings;
    assert_eq!(findings.faults.len(), 10);
    assert!(findings.faults.iter().all(|fault| (fault.pixels, fault.events) == (128 * 128, 2 * 128 * 128)));
    assert!(findings.sightings.iter().any(|sighting| sighting.evidence.is_none()));
    // The first overrun, and the only misaligned load.
    assert!(
        findings.sightings.chunks(10).all(|pixel| pixel[0].evidence.is_some() && pixel[9].evidence.is_some())
    );
}

fn only_the_chosen_kinds_are_reported(device: &Arc<dyn Device>) {
    let ptx = program(
        "",
        "div.rn.f32 %f1, %x, %x; st.global.f32 [%mine], %f1;\n rcp.rn.f32 %f2, %x; st.global.f32 [%mine+32], %f2;",
    );
    let faults =
        |checks| Case { options: Options { checks, ..OPTIONS }, ..Case::new(&ptx) }.run(device).faults();
    assert_eq!(faults(Checks::NONE.with(Inf)), [(Inf, 2, 1)]);
    assert_eq!(faults(Checks::NONE), []);
}

fn screening_suspects_only_frames_with_a_fault(device: &Arc<dyn Device>) {
    let options = Options { screened: Checks::ALL, whole_pipeline: true, ..OPTIONS };
    let screen = |body: &str| Case { options, ..Case::new(&program("", body)) }.run(device);
    assert_eq!(screen(THREE_ROOTS).suspected, Checks::FLOATS);
    let healthy = screen(&THREE_ROOTS.replace("0f40000000", "0f00000000"));
    assert_eq!((healthy.suspected, healthy.output[1]), (Checks::NONE, 1.0));
    let overrun = screen("st.global.f32 [%in+512], %x;");
    assert_eq!((overrun.suspected, overrun.faults(), overrun.neighbour[0]), (Checks::MEMORY, vec![], 128.0));
    assert_eq!(screen("ld.global.f32 %f1, [%in+2]; st.global.f32 [%mine], %f1;").suspected, Checks::MEMORY);
    assert!(screen("setp.eq.u32 %p1, %i, 3; @%p1 trap;").suspected.has(Assert));
    let long = "mov.u32 %r1, 0; again: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 2000000; @%p1 bra again;";
    assert!(screen(long).suspected.has(Runaway));
}

fn a_focus_explains_its_own_faults_and_only_suspects_the_others(device: &Arc<dyn Device>) {
    let focus: fn(&str) -> bool = |path| path == "mine.cu";
    let options = Options { screened: Checks::ALL, whole_pipeline: true, focus: Some(focus), ..OPTIONS };
    let run = |[before, mine, after]: [&str; 3]| {
        let body = format!(
            ".loc 1 1 1\n mov.f32 %f1, %x; {before}\n.loc 2 2 1\n mul.f32 %f2, %f1, %x; {mine}\n\
             .loc 1 3 1\n add.f32 %f3, %f2, %x; {after} st.global.f32 [%mine], %f3;"
        );
        let ptx = program("", &body) + ".file 1 \"theirs.cu\"\n.file 2 \"mine.cu\"\n";
        let outcome = Case { options, ..Case::new(&ptx) }.run(device);
        let faults = outcome.capture.findings.faults.iter().map(|it| (it.kind, it.place.line, it.pixels));
        (outcome.suspected == Checks::NONE).then(|| faults.collect::<Vec<_>>())
    };
    assert_eq!(run(["", "", ""]), Some(vec![]));
    assert_eq!(run(["", "div.rn.f32 %f2, %x, %x;", ""]), Some(vec![(Nan, 2, 1)]));
    assert_eq!(run(["", "rcp.rn.f32 %f2, %x;", "rcp.rn.f32 %f3, %f3;"]), Some(vec![]));
    assert_eq!(run(["", "ld.global.f32 %f2, [%in+512];", ""]), Some(vec![(OutOfBounds, 2, 8)]));
    assert_eq!(run(["div.rn.f32 %f1, %x, %x;", "", ""]), None);
    assert_eq!(run(["", "", "div.rn.f32 %f3, %f3, %x;"]), None);
    assert_eq!(run(["", "rcp.rn.f32 %f2, %x;", "mul.f32 %f3, %f3, %x;"]), None);
    assert_eq!(run(["ld.global.f32 %f1, [%in+512];", "", ""]), None);
}

fn the_rays_of_a_pixels_threads_add_up(device: &Arc<dyn Device>) {
    let body = format!("mov.u32 %r0, 0; mov.f32 %f1, 0f3F800000; {}", trace("%f1", "0f00000000"));
    let ptx = program(
        &hit_and_miss("{ .reg .b32 %all; mov.u32 %all, 0; call _optix_set_payload_types, (%all); }"),
        &body,
    );
    for threads_per_pixel in [64, 5] {
        let mapping = Mapping::Folded { threads_per_pixel };
        let launch = Launch { size: [8 * threads_per_pixel, 1, 1], mapping, max_trace_depth: 1 };
        let channels = Case { launch, ..Case::new(&ptx) }.run(device).capture.channels;
        assert_eq!(
            (&*channels[1].name, &channels[1].values),
            ("rays", &Values::Counts(vec![threads_per_pixel; 8]))
        );
    }
}

fn a_deliberate_inf_is_a_fault_only_as_radiance(device: &Arc<dyn Device>) {
    let infinite =
        "setp.lt.u32 %p1, %i, 3; selp.f32 %f1, 0f7F800000, %x, %p1;\n mul.f32 %f2, %f1, 0f40000000;";
    let outcome = |marker: &str| {
        Case::new(&program("", &format!("{infinite}\n//hotpixel marker.{marker};"))).run(device)
    };
    assert_eq!(outcome("watch \"tmax\", %f2").faults(), []);
    let radiance = outcome("radiance %x, %f2, %x, 1");
    assert_eq!(radiance.faults(), [(Inf, 1, 3)]);
    assert!(matches!(
        radiance.observed(Inf),
        Observed::Computed { result: f64::INFINITY, inf_site: None, .. }
    ));
}
