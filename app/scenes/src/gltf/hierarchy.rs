//! The tree of nodes. Nothing here recurses, so its depth costs no stack.

use glam::{DAffine3, DMat4, DQuat, DVec4};

use super::schema::{Document, Node};
use super::{lookup, name_or};
use crate::builder::Builder;
use crate::error::malformed;
use crate::{Cause, limits};

/// The transform from each node to the world. Fails unless the nodes form trees.
pub fn world_from_nodes(nodes: &[Node], builder: &mut Builder) -> Result<Vec<DAffine3>, Cause> {
    let mut parent_counts = vec![0_usize; nodes.len()];
    for (index, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            lookup(nodes, "node", child)
                .map_err(|cause| cause.at(format!("the children of node {index}")))?;
            parent_counts[child] += 1;
        }
    }
    let shared_child = parent_counts.iter().position(|&parents| parents > 1);

    // A node is visited once all its parents have been, which never happens in or below a cycle.
    let mut transforms = vec![DAffine3::IDENTITY; nodes.len()];
    let mut ready: Vec<_> =
        (0..nodes.len()).filter(|&node| parent_counts[node] == 0).map(|node| (node, 1)).collect();
    while let Some((index, depth)) = ready.pop() {
        limits::NODE_DEPTH.check(depth)?;
        let local = parent_from(&nodes[index]);
        if !local.as_affine3a().is_finite() {
            builder
                .problem(format!("node {}: its transform is not finite", name_or(&nodes[index].name, index)));
        }
        transforms[index] *= local;
        for &child in &nodes[index].children {
            transforms[child] = transforms[index];
            parent_counts[child] -= 1;
            if parent_counts[child] == 0 {
                ready.push((child, depth + 1));
            }
        }
    }
    if let Some(node) = parent_counts.iter().position(|&parents| parents > 0) {
        return Err(malformed!(
            "the nodes form a cycle: following the parents of node {node} leads into a loop"
        ));
    }
    match shared_child {
        Some(node) => Err(malformed!("node {node} has more than one parent, but nodes must form trees")),
        None => Ok(transforms),
    }
}

/// The visible nodes of the default scene, depth first in the file's order.
pub fn drawn_nodes(document: &Document, builder: &mut Builder) -> Result<Vec<usize>, Cause> {
    if document.scenes.is_empty() && document.scene.is_none() {
        builder.notice("the file defines no scene, so its data was only checked");
        return Ok(Vec::new());
    }
    let scene = lookup(&document.scenes, "scene", document.scene.unwrap_or(0))?;
    let (mut drawn, mut is_seen) = (Vec::new(), vec![false; document.nodes.len()]);
    let mut waiting: Vec<usize> = scene.nodes.iter().rev().copied().collect();
    while let Some(index) = waiting.pop() {
        let node = lookup(&document.nodes, "node", index).map_err(|cause| cause.at("the scene"))?;
        if std::mem::replace(&mut is_seen[index], true) {
            builder.problem(format!(
                "node {} is in the scene twice, and is drawn once",
                name_or(&node.name, index)
            ));
        } else if node.extensions.visibility.visible {
            drawn.push(index);
            waiting.extend(node.children.iter().rev());
        }
    }
    Ok(drawn)
}

fn parent_from(node: &Node) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => compose(node.translation, node.rotation, node.scale),
    }
}

/// The rotation is normalised, as files round it; one of zero length gives a transform that is not finite.
pub fn compose(translation: [f64; 3], rotation: [f64; 4], scale: [f64; 3]) -> DAffine3 {
    let rotation = DVec4::from(rotation);
    let rotation = DQuat::from_vec4(rotation / rotation.length());
    DAffine3::from_scale_rotation_translation(scale.into(), rotation, translation.into())
}
