// The functions that instrumented code calls once an inline test has failed. They are compiled to
// runtime.ptx, and linked into each module that uses them.
//
// They take and return only integers, and call no OptiX function, which would make OptiX inline them.
#include "channels.cuh"
#include "floats.cuh"
#include "memory.cuh"
#include "record.cuh"
