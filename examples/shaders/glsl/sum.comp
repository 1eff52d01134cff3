#version 450
// Adds up each workgroup's values through shared memory.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };
shared float partial[16];

void main() {
    uint lane = gl_LocalInvocationID.x;
    partial[lane] = values[gl_GlobalInvocationID.x * 2u] + values[gl_GlobalInvocationID.x * 2u + 1u];
    barrier();
    for (uint stride = 8u; stride > 0u; stride /= 2u) {
        if (lane < stride)
            partial[lane] += partial[lane + stride];
        barrier();
    }
    if (lane == 0u)
        sums[gl_WorkGroupID.x] = partial[0];
}
