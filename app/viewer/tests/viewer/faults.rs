//! The fault list, and the source that it leads to.

use egui::Key;
use egui_kittest::kittest::{NodeT, Queryable};
use hotpixel_overlays::{Capture, Kind, SceneProblem, Selection, Unchecked};

use crate::captures::{crowded, garage, with_patches};
use crate::session::Session;

/// Whether the source panel marks this line as the faulty one.
fn marks(session: &Session, line: &str) -> bool {
    let line = session.harness.query_by_role_and_label(egui::Role::ListItem, line);
    line.is_some_and(|line| line.accesskit_node().toggled() == Some(egui::accesskit::Toggled::True))
}

#[test]
fn faults_are_listed_by_pixels_with_line_object_and_sentence() {
    let session = Session::of(garage());
    let cards = ["nan at shade.cu:6", "out_of_bounds at shade.cu:7", "inf at shade.cu:8"];
    let cards = cards.map(|label| session.harness.get_by_label(label));
    assert!(cards.is_sorted_by_key(|card| card.rect().top()));
    for text in ["120 pixels", "Wheel", "index 1032 of 1024"] {
        assert!(cards[1].query_by_label_contains(text).is_some(), "{text}");
    }
}

#[test]
fn selecting_a_fault_shows_only_its_pixels_and_its_source() {
    let mut session = Session::of(garage());
    assert!(marks(&session, "float angle = acosf(cosine);"));
    session.click("out_of_bounds at shade.cu:7");
    assert_eq!(
        (session.view().selection, session.drawn()),
        (Selection::Fault(1), vec!["out_of_bounds".into()])
    );
    assert!(marks(&session, "float gain = table[hit.primitive];"));
    session.click("Show all faults");
    assert_eq!(session.view().selection, Selection::All);
}

#[test]
fn a_selection_follows_its_fault_through_a_new_ranking_and_ends_with_it() {
    let mut session = Session::of(garage());
    session.click("out_of_bounds at shade.cu:7");
    let mut reranked = garage();
    reranked.findings.faults.swap(0, 1);
    for sighting in reranked.findings.sightings.iter_mut().filter(|sighting| sighting.fault < 2) {
        sighting.fault ^= 1;
    }
    session.show(reranked);
    assert_eq!(session.view().selection, Selection::Fault(0));
    session.show(with_patches([96, 64], &[(Kind::Nan, [0, 0, 4, 4])]));
    assert_eq!((session.view().selection, session.drawn()), (Selection::All, vec!["nan".into()]));
}

#[test]
fn a_pinned_pixel_brings_up_its_source_and_the_stack_leads_to_callers() {
    let mut session = Session::of(garage());
    session.click_pixel([62, 40]);
    assert!(marks(&session, "float gain = table[hit.primitive];"));
    session.click("trace_path");
    assert!(session.says("tracer.cu:90"));
}

#[test]
fn faults_are_grouped_by_object_material_or_line() {
    let mut session = Session::of(garage());
    for (grouping, group, drawn) in [
        ("By object", "Faults in Wheel", ["inf", "out_of_bounds"].as_slice()),
        ("By material", "Faults in Plaster", &["nan"]),
        ("By line", "Faults in shade.cu:8", &["inf"]),
    ] {
        session.click(grouping);
        session.click(group);
        assert_eq!(session.drawn(), drawn);
    }
}

#[test]
fn scene_problems_unchecked_modules_and_notices_are_listed() {
    let mut capture = with_patches([96, 64], &[]);
    capture.scene_problems.push(SceneProblem { message: "mesh Wheel has a NaN position\u{1b}[2J".into() });
    let (module, reason, remedy) = ("hair".into(), "it is OptiX-IR".into(), "compile with -ptx".into());
    capture.unchecked.push(Unchecked { module, reason, remedy });
    capture.run.notices.push("points are not drawn".into());
    let session = Session::of(capture);
    for text in
        ["a NaN position\\u{1b}[2J", "hair: it is OptiX-IR", "compile with -ptx", "points are not drawn"]
    {
        assert!(session.says(text), "{text}");
    }
}

#[test]
fn long_lists_hold_only_the_rows_in_view_and_scroll_to_their_end() {
    let mut session = Session::of(crowded([96, 64]));
    assert!(session.says("nan at shade.cu:7") && !session.says("nan at shade.cu:20"));
    let list = session.harness.get_by_label("nan at shade.cu:7").rect().center();
    for _ in 0..2 {
        session.turn_wheel(list, -2000.0);
    }
    assert!(session.says("mesh 199,") && session.says("and 4,800 more"));
    assert!(!session.says("mesh 100,") && !session.says("nan at shade.cu:7"));
}

#[test]
fn the_copied_report_has_the_rows_that_lists_leave_out() {
    let mut session = Session::of(crowded([96, 64]));
    session.harness.get_by_label("Copy report").click();
    let text = session.next_copy();
    assert!(text.contains("shade.cu:605") && text.contains("mesh 4999,"));
}

#[test]
fn faults_of_launches_that_are_no_image_are_listed_all_the_same() {
    let mut findings = garage().findings;
    findings.sightings.clear();
    findings.faults.iter_mut().for_each(|fault| (fault.pixels, fault.first_pixel) = (0, None));
    let mut session = Session::of(Capture { findings, run: garage().run, ..Default::default() });
    session.click("nan at shade.cu:6");
    session.press(Key::N);
    assert!(session.says("--image WxH") && session.says("acosf(1.0000001) is NaN"));
}

#[test]
fn a_pixel_is_copied_as_text() {
    let mut session = Session::of(garage());
    session.click_pixel([10, 10]);
    session.harness.event(egui::Event::Copy);
    assert_eq!(session.next_copy(), garage().pixel([10, 10]).unwrap().to_string());
}
