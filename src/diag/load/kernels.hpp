#pragma once

namespace wattlap::load {

/// OpenCL C 1.1. Each kernel's first argument is the buffer that it writes.
constexpr const char* kKernels = R"opencl(
kernel void fill(global ulong* words, ulong first, ulong step) {
  words[get_global_id(0)] = first + step * get_global_id(0);
}

// tally[0] counts the wrong words, and tally[1] is the lowest of their indices.
void count_wrong(global uint* tally) {
  atomic_inc(tally);
  atomic_min(tally + 1, (uint)get_global_id(0));
}

kernel void check(global uint* tally, global const ulong* words, ulong first, ulong step) {
  if (words[get_global_id(0)] != first + step * get_global_id(0)) count_wrong(tally);
}

// It spoils the product, so that a multiply that wrote nothing cannot pass on the last one's result.
kernel void compare(global uint* tally, global uint* product, global const uint* expected) {
  if (product[get_global_id(0)] != expected[get_global_id(0)]) count_wrong(tally);
  product[get_global_id(0)] = 0xFFFFFFFFu;
}

kernel void stream(global uint4* to, global const uint4* from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}

// c = transpose(a) * b, in tiles of 8 by 8 that stay in registers. A row has `tiles` vectors.
kernel void multiply(global float8* c, global const float8* a, global const float8* b, uint tiles) {
  const uint column = get_global_id(0) % tiles, row = get_global_id(0) / tiles;
  float8 s0 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0, s5 = 0, s6 = 0, s7 = 0;
  for (uint k = 0; k < 8 * tiles; ++k) {
    const float8 x = a[k * tiles + row], y = b[k * tiles + column];
    s0 += x.s0 * y; s1 += x.s1 * y; s2 += x.s2 * y; s3 += x.s3 * y;
    s4 += x.s4 * y; s5 += x.s5 * y; s6 += x.s6 * y; s7 += x.s7 * y;
  }
  c += 8 * row * tiles + column;
  c[0] = s0; c[tiles] = s1; c[2 * tiles] = s2; c[3 * tiles] = s3;
  c[4 * tiles] = s4; c[5 * tiles] = s5; c[6 * tiles] = s6; c[7 * tiles] = s7;
}

// Twenty operations for each byte moved keep both the arithmetic and the memory of a data-centre card at
// work. The map is chaotic and bounded, so bits keep switching, which is what draws power.
kernel void burn(global uint4* words) {
  float4 x = convert_float4(words[get_global_id(0)] & 0xFFFFFFu) * 0x1p-24f;
  for (int step = 0; step < 80; ++step) x = x * x - 1.9f;
  words[get_global_id(0)] = as_uint4(x);
}
)opencl";

}  // namespace wattlap::load
