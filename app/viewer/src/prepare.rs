//! Everything that takes a pass over a capture, done on a thread of its own.
//!
//! The window places an [`Order`] whenever it wants something else, and goes on showing the last
//! [`Prepared`]. Only the newest order is served, and what it shares with the one before is kept.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use hotpixel_overlays::{
    Capture, Cluster, Fault, Frame, Group, GroupBy, Kind, Legend, Overlay, Plane, Scale, Selection,
};

use crate::gpu::{Gpu, Sheet};

/// A fault is easy to overlook if it has few clusters, or few pixels and nothing larger than a speck.
const FEW_CLUSTERS: usize = 8;
const FEW_PIXELS: u64 = 256;
const SPECK_PIXELS: u64 = 9;
const MAX_BEACONS: usize = 256;

/// A selection that outlives its capture. Faults are ranked anew in each, so their indices won't do.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Focus {
    #[default]
    All,
    Fault(Kind, Frame),
    Group {
        label: String,
        selection: Selection,
    },
}

impl Focus {
    pub fn on(fault: &Fault) -> Self {
        Self::Fault(fault.kind, fault.place.clone())
    }

    pub fn is_on(&self, fault: &Fault) -> bool {
        matches!(self, Self::Fault(kind, place) if *kind == fault.kind && *place == fault.place)
    }

    /// `None` if the capture lacks the fault.
    pub fn selection(&self, capture: &Capture) -> Option<Selection> {
        match self {
            Self::All => Some(Selection::All),
            Self::Group { selection, .. } => Some(selection.clone()),
            Self::Fault(..) => {
                let index = capture.findings.faults.iter().position(|fault| self.is_on(fault))?;
                Some(Selection::Fault(index as u32))
            }
        }
    }
}

#[derive(Clone)]
pub struct Order {
    pub capture: Arc<Capture>,
    pub selection: Selection,
    pub group_by: Option<GroupBy>,
    /// The overlays wanted beside those that mark failures.
    pub channels: Vec<Overlay>,
}

impl PartialEq for Order {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.capture, &other.capture)
            && (&self.selection, self.group_by, &self.channels)
                == (&other.selection, other.group_by, &other.channels)
    }
}

#[derive(Clone)]
pub struct Prepared {
    pub order: Order,
    pub digest: Arc<Digest>,
    pub places: Arc<Places>,
    pub groups: Arc<Vec<Group>>,
    pub layers: HashMap<Overlay, Arc<Layer>>,
}

/// What depends on the capture alone.
pub struct Digest {
    pub picture: Option<Sheet>,
    pub verdict: String,
    pub overlays: Vec<Overlay>,
    /// For each fault, its sentence and the objects that it struck.
    pub sentences: Vec<String>,
    pub fault_objects: Vec<Vec<u32>>,
    /// For each material, the objects that have it.
    pub material_objects: Vec<Vec<u32>>,
}

/// Where the selected pixels are.
pub struct Places {
    pub clusters: Vec<Cluster>,
    /// The clusters that get a ring while they are small on screen.
    pub beacons: Vec<Cluster>,
}

pub struct Layer {
    /// `None` where no pixel has a value, or there is no adapter.
    pub sheet: Option<Sheet>,
    linear_legend: Legend,
    log_legend: Legend,
}

impl Layer {
    pub fn legend(&self, scale: Scale) -> &Legend {
        match scale {
            Scale::Linear => &self.linear_legend,
            Scale::Log => &self.log_legend,
        }
    }

    pub fn pixels(&self) -> u64 {
        self.linear_legend.pixels
    }
}

pub struct Preparer {
    last_order: Option<Order>,
    /// `None` tells the thread to end.
    orders: Sender<Option<Order>>,
    thread: Option<JoinHandle<()>>,
}

impl Preparer {
    pub fn new(gpu: Option<Gpu>, deliver: impl Fn(Prepared) + Send + 'static) -> Self {
        let (sender, orders) = channel::<Option<Order>>();
        let thread = std::thread::spawn(move || {
            let mut last: Option<Prepared> = None;
            while let Some(order) =
                orders.recv().ok().and_then(|first| orders.try_iter().last().unwrap_or(first))
            {
                let reusable = last.take().filter(|last| Arc::ptr_eq(&last.order.capture, &order.capture));
                deliver(last.insert(prepare(order, reusable, gpu.as_ref())).clone());
            }
        });
        Self { last_order: None, orders: sender, thread: Some(thread) }
    }

    /// Does nothing if the order is the same as the last.
    pub fn place(&mut self, order: Order) {
        if self.last_order.as_ref() != Some(&order) {
            self.last_order = Some(order.clone());
            self.orders.send(Some(order)).expect("the thread runs until it is told to end");
        }
    }
}

/// The thread's textures must go before the window's connection to the display does.
impl Drop for Preparer {
    fn drop(&mut self) {
        if self.orders.send(None).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

/// `last` is of the same capture.
fn prepare(order: Order, last: Option<Prepared>, gpu: Option<&Gpu>) -> Prepared {
    let capture = &*order.capture;
    let digest = last.as_ref().map_or_else(|| Arc::new(digest(capture, gpu)), |last| last.digest.clone());
    let groups = match &last {
        Some(last) if last.order.group_by == order.group_by => last.groups.clone(),
        _ => Arc::new(order.group_by.map(|by| capture.groups(by)).unwrap_or_default()),
    };
    let same_selection = last.as_ref().filter(|last| last.order.selection == order.selection);
    let places = same_selection.map_or_else(|| Arc::new(places(&order)), |last| last.places.clone());

    let keeps_faults = same_selection.is_some();
    let mut layers = last.map(|last| last.layers).unwrap_or_default();
    layers.retain(|overlay, _| keeps_faults || matches!(overlay, Overlay::Channel(_)));
    for overlay in
        digest.overlays.iter().filter(|overlay| overlay.marks_failures() || order.channels.contains(overlay))
    {
        layers.entry(overlay.clone()).or_insert_with(|| Arc::new(layer(&order, overlay, gpu)));
    }
    Prepared { order, digest, places, groups, layers }
}

fn digest(capture: &Capture, gpu: Option<&Gpu>) -> Digest {
    let mut material_objects = vec![Vec::new(); capture.materials.len()];
    for (id, object) in (0..).zip(&capture.objects) {
        if let Some(objects) = material_objects.get_mut(object.material as usize) {
            objects.push(id);
        }
    }
    Digest {
        material_objects,
        picture: gpu.and_then(|gpu| gpu.upload_picture(capture)),
        verdict: capture.verdict(),
        overlays: capture.overlays(),
        sentences: capture.findings.faults.iter().map(|fault| capture.message(fault)).collect(),
        fault_objects: capture.fault_objects(),
    }
}

fn layer(order: &Order, overlay: &Overlay, gpu: Option<&Gpu>) -> Layer {
    let plane = Plane::new(&order.capture, overlay, &order.selection);
    Layer {
        sheet: gpu.filter(|_| plane.pixels > 0).and_then(|gpu| gpu.upload_overlay(&order.capture, &plane)),
        linear_legend: plane.legend(Scale::Linear),
        log_legend: plane.legend(Scale::Log),
    }
}

/// A faulty object sprinkles specks wherever paths bounce into it, and a ring on each would bury the picture.
fn places(order: &Order) -> Places {
    let clusters = order.capture.clusters(&order.selection);
    let mut totals = HashMap::<Option<u32>, (&Cluster, usize, u64)>::new();
    for cluster in &clusters {
        let (_, count, pixels) = totals.entry(cluster.fault).or_insert((cluster, 0, 0));
        *count += 1;
        *pixels += cluster.pixels;
    }
    let is_beacon = |cluster: &&Cluster| {
        let (worst, count, pixels) = totals[&cluster.fault];
        worst == *cluster || count <= FEW_CLUSTERS || pixels <= FEW_PIXELS && worst.pixels <= SPECK_PIXELS
    };
    let beacons = clusters.iter().filter(is_beacon).take(MAX_BEACONS).copied().collect();
    Places { beacons, clusters }
}
