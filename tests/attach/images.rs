//! From launch indices to pixels, and the picture under them.

use crate::application;
use crate::application::*;

#[test]
fn faults_add_up_across_launches_over_the_applications_picture() {
    let application = application(|_| {
        let renderer = Renderer::new();
        let picture = allocate(16 * PIXELS);
        for negatives in [&[][..], &[], &[18], &[18, 40], &[18]] {
            renderer.launch(upload(&[input_with_negatives(negatives)]), picture, 1, SIZE);
        }
        // What the last launch drew is shown, whatever becomes of the buffer.
        write(picture, &[9.0_f32; 4 * PIXELS]);
    });
    let outcome = application.run("", &["--fail-on", "nan"]);
    let (capture, findings) = (&outcome.capture, &outcome.capture.findings);
    assert_eq!((outcome.status, outcome.faults()), (1, vec![("nan", 4, 2)]));
    assert_eq!(([capture.width, capture.height], capture.run.launches), (SIZE, 5));
    let [first, second] = findings.sightings[..] else { panic!("two pixels failed") };
    assert_eq!((findings.faults[0].first_pixel, first.events), (Some([2, 1]), 3 * second.events));
    assert_eq!(
        [first, second].map(|sighting| findings.evidence[sighting.evidence.unwrap() as usize].launch),
        [2, 3]
    );
    assert_eq!(capture.beauty[40], [0.5; 3]);
    outcome.assert_says("4: the square root");
}

#[test]
fn a_one_dimensional_launch_is_folded_or_else_listed_by_index() {
    let application = application(|_| {
        let input = upload(&[input_with_negatives(&[18])]);
        Renderer::new().launch(input, allocate(16 * PIXELS), 3, [3 * PIXELS as u32, 1]);
    });
    let folded = application.run("", &["--image", "16x8"]);
    assert_eq!(
        (folded.faults(), folded.capture.findings.faults[0].first_pixel),
        (vec![("nan", 4, 1)], Some([2, 1]))
    );
    assert_eq!((folded.capture.run.samples, folded.capture.beauty[0]), (3, [0.5; 3]));
    for options in [&[][..], &["--image", "10x10"]] {
        let listed = application.run("", options);
        assert_eq!(listed.faults(), [("nan", 4, 0)]);
        assert_eq!(listed.capture.findings.evidence[0].thread / 3, 18);
        listed.assert_says("listed by launch index");
    }
}

#[test]
fn launches_of_several_sizes_lose_no_fault() {
    let application = application(|_| {
        let renderer = Renderer::new();
        let (short, picture) = (upload(&[allocate(4 * 15)]), allocate(16 * PIXELS));
        for pixel in [40, 18, 40] {
            renderer.launch(upload(&[input_with_negatives(&[pixel])]), picture, 1, SIZE);
            renderer.launch(short, picture, 1, [4, 4]);
        }
    });
    let outcome = application.run("", &[]);
    assert_eq!(outcome.faults(), [("nan", 4, 2), ("out_of_bounds", 3, 0)]);
    let findings = &outcome.capture.findings;
    assert_eq!((findings.faults[0].first_pixel, findings.faults[1].events), (Some([2, 1]), 3));
    assert_eq!(findings.sightings[1].events, 2 * findings.sightings[0].events);
    assert_eq!(application.run("", &["--image", "4x4"]).faults(), [("out_of_bounds", 3, 1), ("nan", 4, 0)]);
}

#[test]
fn another_picture_can_be_chosen() {
    let application = application(|_| {
        upload(&[[255_u8, 0, 0, 255]; PIXELS]);
        Renderer::new().render(input_with_negatives(&[]));
    });
    assert_eq!(application.run("", &[]).capture.beauty[0], [0.5; 3]);
    assert_eq!(application.run("", &["--picture", "1"]).capture.beauty[0], [1.0, 0.0, 0.0]);
    application.run("", &["--picture", "2"]).assert_says("#2 does not have the image's size");
}

#[test]
fn flipping_turns_the_picture_the_faults_and_the_traced_pixel_alike() {
    let application = application(|_| _ = Renderer::new().render(input_with_negatives(&[18, 40])));
    let capture = application.run("", &["--flip", "--pixel", "2,6"]).capture;
    assert_eq!(capture.findings.faults[0].first_pixel, Some([8, 5]));
    assert_eq!(Vec::from_iter(capture.findings.sightings.iter().map(|sighting| sighting.pixel)), [88, 98]);
    assert_eq!(Vec::from_iter((0..PIXELS).filter(|&pixel| capture.beauty[pixel] != [0.5; 3])), [88, 98]);
    assert_eq!((capture.traces[0].pixel, capture.traces[0].faults.len()), ([2, 6], 1));
}

#[test]
fn a_pixel_is_traced_in_the_launch_where_it_first_fails() {
    let application = application(|_| {
        let renderer = Renderer::new();
        for negatives in [&[][..], &[40], &[18], &[]] {
            renderer.render(input_with_negatives(negatives));
        }
    });
    let outcome = application.run("", &["--pixel", "2,1"]);
    let [trace] = &outcome.capture.traces[..] else { panic!("there is one trace") };
    assert_eq!((trace.pixel, trace.faults.len(), trace.faults[0].line), ([2, 1], 1, 4));
    assert!(trace.faults[0].step.is_some());
    application.run("", &["--pixel", "99,1"]).assert_says("there is no trace");
}

#[test]
fn so_is_a_launch_index_where_the_launches_are_no_image() {
    let application = application(|_| {
        let (renderer, output) = (Renderer::new(), allocate(16 * PIXELS));
        for negatives in [&[][..], &[18], &[]] {
            renderer.launch(upload(&[input_with_negatives(negatives)]), output, 1, [PIXELS as u32, 1]);
        }
    });
    let faults_at = |index| application.run("", &["--pixel", index]).capture.traces[0].faults.len();
    assert_eq!(["18,0", "19,0"].map(faults_at), [1, 0]);
}

#[test]
fn with_no_display_the_view_gives_way_to_files() {
    let application = application(|_| _ = Renderer::new().render(input_with_negatives(&[18])));
    let mut hotpixel = application.command("", &["--view"]);
    hotpixel.command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    let outcome = hotpixel.run();
    assert_eq!((outcome.status, outcome.faults()), (0, vec![("nan", 4, 1)]));
    outcome.assert_says("only be written to files");
}
