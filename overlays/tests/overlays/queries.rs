use hotpixel_overlays::*;

use crate::sample::{self, BOUNDS_BOX, LONE_PIXEL, NAN_BOX};

#[test]
fn a_tooltip_has_kind_line_values_and_object() {
    insta::assert_snapshot!(sample::capture().pixel([151, 41]).unwrap(), @r"
    pixel 151,41
    colour 0.6292, 0.3417, 0.25
    out_of_bounds at wood.cu:3, 16 events
      mesh Wheel, NORMAL: element 1032 of 1024
      Wheel, primitive 12, sample 3
    watch.größe 7.1414285
    object 1 (Wheel)
    depth 6
    normal 0, 0.6, 0.8
    uv 0.6292, 0.3417
    ");
}

#[test]
fn a_pixel_has_no_values_that_were_never_recorded() {
    let capture = sample::capture();
    assert_eq!(capture.pixel([1, 1]).unwrap().channels, [("depth".to_owned(), "1".to_owned())]);
    assert_eq!(capture.pixel([240, 0]), None);
    assert_eq!(capture.sightings_at([240 + 20, 29]), []);
}

#[test]
fn values_of_another_pixel_never_pass_for_this_ones() {
    let mut capture = sample::capture();
    capture.findings.sightings.iter_mut().for_each(|sighting| sighting.evidence = None);
    assert!(capture.pixel(LONE_PIXEL).unwrap().faults[0].message.starts_with("values were not kept here"));
}

#[test]
fn the_culprit_is_one_cluster_and_comes_before_its_bounces() {
    let capture = sample::capture();
    let clusters = capture.clusters(&Selection::All);
    let boxes: Vec<_> = clusters.iter().map(|cluster| [cluster.min, cluster.max]).collect();
    assert_eq!(boxes[..3], [NAN_BOX, BOUNDS_BOX, [LONE_PIXEL; 2]]);
    assert!(clusters.len() > 3 && clusters[3..].iter().all(|cluster| cluster.is_faint));
    assert_eq!(
        clusters.iter().map(|cluster| cluster.pixels).sum::<u64>(),
        capture.findings.sightings.len() as u64
    );
    assert_eq!(capture.telling_pixel(), Some(NAN_BOX[0]));
}

#[test]
fn groups_count_each_pixel_once_and_select_what_they_count() {
    let capture = sample::capture();
    let by_object = capture.groups(GroupBy::Object);
    assert_eq!(
        (by_object[1].label.as_str(), by_object[1].pixels, &by_object[1].faults[..]),
        ("Wheel", 401, &[1, 2][..])
    );
    assert_eq!(capture.groups(GroupBy::Material)[0].pixels, capture.failing_pixels());
    for group in
        [GroupBy::Line, GroupBy::Object, GroupBy::Material].into_iter().flat_map(|by| capture.groups(by))
    {
        assert_eq!(
            capture.selected(&group.selection).map(|sighting| u64::from(sighting.events)).sum::<u64>(),
            group.events
        );
    }
    assert_eq!(capture.fault_objects(), [[0], [1], [1]]);
}

#[test]
fn a_faults_first_launch_is_the_earliest_at_any_pixel() {
    let mut capture = sample::capture();
    let findings = &mut capture.findings;
    (findings.evidence[0].launch, findings.evidence[6].launch) = (9, 4);
    findings.sightings.iter_mut().rfind(|sighting| sighting.fault == 0).unwrap().evidence = Some(6);
    assert_eq!(capture.first_launches(), [Some(4), Some(0), Some(0)]);
}

#[test]
fn no_faults_is_said_only_when_everything_was_checked() {
    let sample = sample::capture();
    let healthy = Capture { run: sample.run, ..Capture::default() };
    let verdict = |change: &dyn Fn(&mut Capture)| {
        let mut capture = healthy.clone();
        change(&mut capture);
        capture.verdict()
    };
    assert_eq!(verdict(&|_| {}), "no faults found");
    assert_eq!(verdict(&|capture| capture.run.checked.clear()), "nothing was checked");
    assert_eq!(verdict(&|capture| capture.run.launches = 0), "nothing was checked");
    assert_eq!(
        verdict(&|capture| capture.run.checked.truncate(2)),
        "nothing found; checked only for nan, inf"
    );
    assert_eq!(
        verdict(&|capture| capture.unchecked = sample.unchecked.clone()),
        "nothing found in the code that was checked; 1 module ran unchecked"
    );
}

#[test]
fn a_fault_that_needs_no_check_does_not_pass_for_a_checked_run() {
    let mut capture = Capture { findings: sample::capture().findings, ..Capture::default() };
    capture.findings.sightings.clear();
    assert_eq!(capture.verdict(), "3 faults; no code was checked");
}

#[test]
fn excerpts_lose_the_byte_order_mark_and_carriage_returns() {
    let capture = sample::capture();
    assert_eq!(
        capture.excerpt(&sample::frame(1), 0),
        [(1, "__device__ void shade(const Hit& hit, Surface& surface) {")]
    );
}
