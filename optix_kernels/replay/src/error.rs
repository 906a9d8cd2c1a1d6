pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Device(#[from] hotpixel_devices::Error),
    #[error("nothing was recorded at pixel {},{}: no launch ran checked code there", pixel[0], pixel[1])]
    NothingRecorded { pixel: [u32; 2] },
}
