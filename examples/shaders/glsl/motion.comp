#version 450
// Counts the pixels of two packed frames by how much their brightness changed.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Previous { uint previous[]; };
layout(binding = 1) readonly buffer Current { uint current[]; };
layout(binding = 2) buffer Histogram { uint bins[16]; };
layout(push_constant) uniform Frame { uvec2 size; } frame;

float brightness(uint rgba) {
    vec3 rgb = vec3(rgba & 255u, (rgba >> 8) & 255u, (rgba >> 16) & 255u) / 255.0;
    return dot(rgb, vec3(0.25, 0.625, 0.125));
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (pixel.x < frame.size.x && pixel.y < frame.size.y) {
        uint at = pixel.y * frame.size.x + pixel.x;
        float before = brightness(previous[at]), after = brightness(current[at]);
        float change = max(before, after) - min(before, after);
        atomicAdd(bins[min(uint(change * 16.0), 15u)], 1u);
    }
}
