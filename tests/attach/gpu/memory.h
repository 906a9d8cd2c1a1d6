#pragma once

constexpr unsigned THREADS = 64;

struct Array {
    unsigned* words;
    unsigned length;
};

struct Parameters {
    const Array* arrays;
    unsigned* sums;
    unsigned kinds;
};
