//! The loaders, through their public functions, on files that the tests write.

mod gltf;
mod gltf_faults;
mod images;
mod mutation;
mod obj;
mod ply;
mod support;
