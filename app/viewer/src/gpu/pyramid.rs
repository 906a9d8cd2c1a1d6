//! Images at half, a quarter, an eighth of their size.
//!
//! Sizes round down, as a texture's mip levels do. The last texel of a row or column takes the odd one in,
//! so that no pixel is lost: pixel `p` belongs to texel `min(p >> level, size - 1)` on every level.

use std::borrow::Cow;

use rayon::prelude::*;

pub struct Level<'a, T: Clone> {
    pub size: [u32; 2],
    pub texels: Cow<'a, [T]>,
}

/// Every level down to one texel, starting with the image itself, which must not be empty.
pub fn levels<T: Copy + Send + Sync>(
    size: [u32; 2],
    texels: &[T],
    merge: impl Fn(T, T) -> T + Sync,
) -> impl Iterator<Item = Level<'_, T>> {
    let whole = Level { size, texels: texels.into() };
    std::iter::successors(Some(whole), move |level| (level.size != [1, 1]).then(|| halve(level, &merge)))
}

fn halve<'a, T: Copy + Send + Sync>(level: &Level<T>, merge: &(impl Fn(T, T) -> T + Sync)) -> Level<'a, T> {
    let size = level.size.map(|side| (side / 2).max(1));
    let ([width, height], [half_width, half_height]) =
        (level.size.map(|side| side as usize), size.map(|side| side as usize));
    let narrowed = |y: usize, x: usize| {
        let row = &level.texels[y * width..][..width];
        merge_run(x, half_width, width, |x| row[x], merge)
    };
    let mut texels = vec![level.texels[0]; half_width * half_height];
    texels.par_chunks_mut(half_width).enumerate().for_each(|(y, row)| {
        for (x, texel) in row.iter_mut().enumerate() {
            *texel = merge_run(y, half_height, height, |y| narrowed(y, x), merge);
        }
    });
    Level { size, texels: texels.into() }
}

/// Merges the one to three values along an axis that make the value at `index` of the halved axis.
fn merge_run<T>(
    index: usize,
    half_length: usize,
    length: usize,
    value: impl Fn(usize) -> T,
    merge: impl Fn(T, T) -> T,
) -> T {
    let end = if index + 1 == half_length { length } else { 2 * index + 2 };
    (2 * index + 1..end).fold(value(2 * index), |merged, next| merge(merged, value(next)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_pixel_of_an_odd_image_reaches_its_texel_on_every_level() {
        for size @ [width, height] in [[13, 7], [1, 9], [16, 1], [1, 1]] {
            for pixel in 0..width * height {
                let image: Vec<u16> = (0..width * height).map(|index| u16::from(index == pixel)).collect();
                for (shift, level) in levels(size, &image, u16::max).enumerate() {
                    let x = ((pixel % width) >> shift).min(level.size[0] - 1);
                    let y = ((pixel / width) >> shift).min(level.size[1] - 1);
                    assert_eq!(level.texels[(y * level.size[0] + x) as usize], 1);
                    assert_eq!(level.texels.iter().sum::<u16>(), 1);
                }
            }
        }
    }
}
