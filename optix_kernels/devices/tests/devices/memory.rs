use hotpixel_devices::cpu::CpuDevice;
use hotpixel_devices::{Buffer, Device, Error};

on_both_devices!(allocations_are_zeroed_aligned_and_apart);

fn allocations_are_zeroed_aligned_and_apart(device: &dyn Device) {
    let buffers =
        [0, 1, 512, 512, 4096, 1 << 20].map(|bytes| Buffer::zeroed(device.memory(), bytes).unwrap());
    for buffer in &buffers {
        let (bytes, end) = (buffer.size_bytes() as usize, buffer.address() + buffer.size_bytes());
        assert_eq!(buffer.address() % 256, 0);
        assert!(buffers.iter().all(|other| std::ptr::eq(other, buffer) || other.address() != end));
        assert_eq!(buffer.read::<u8>(0, bytes).unwrap(), vec![0; bytes]);
        buffer.write(0, &vec![7u8; bytes]).unwrap();
        assert_eq!(buffer.read::<u8>(0, bytes).unwrap(), vec![7; bytes]);
        buffer.zero().unwrap();
        assert_eq!(buffer.read::<u8>(0, bytes).unwrap(), vec![0; bytes]);
    }
}

#[test]
fn impossible_allocations_and_stray_copies_are_errors() {
    let memory = CpuDevice::new().memory();
    for bytes in [1 << 60, u64::MAX] {
        assert!(matches!(memory.allocate(bytes), Err(Error::OutOfMemory { .. })));
    }
    let address = memory.allocate(8).unwrap();
    assert!(memory.write(address + 1, &[0; 8]).is_err());
    memory.free(address);
    assert!(memory.read(address, &mut [0]).is_err());
}
