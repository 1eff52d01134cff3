#version 450
// Builds a grid from the vertex index and a height map, and marks the cliffs.
layout(binding = 0) uniform Camera { mat4 view_projection; vec4 scale; } camera;
layout(binding = 1) uniform sampler2D heights;
layout(location = 0) out vec2 uv;
layout(location = 1) out float steepness;

void main() {
    ivec2 cell = ivec2(gl_VertexIndex % 64, gl_VertexIndex / 64);
    float here = texelFetch(heights, cell, 0).r;
    float east = texelFetch(heights, cell + ivec2(1, 0), 0).r;
    steepness = clamp((max(here, east) - min(here, east)) * camera.scale.w, 0.0, 1.0);
    uv = vec2(cell) / 64.0;
    gl_Position = camera.view_projection * vec4(vec3(uv.x, here, uv.y) * camera.scale.xyz, 1.0);
}
