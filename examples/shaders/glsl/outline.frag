#version 450
// Inks the pixels where depth jumps.
layout(binding = 0) uniform sampler2D depth_map;
layout(binding = 1) uniform sampler2D picture;
layout(push_constant) uniform Ink { vec4 colour; vec2 texel; float threshold; } ink;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

float contrast(float a, float b) { return max(a, b) - min(a, b); }

void main() {
    vec2 right = vec2(ink.texel.x, 0.0), up = vec2(0.0, ink.texel.y);
    float across = contrast(texture(depth_map, uv - right).r, texture(depth_map, uv + right).r);
    float along = contrast(texture(depth_map, uv - up).r, texture(depth_map, uv + up).r);
    colour = texture(picture, uv);
    if (across + along > ink.threshold)
        colour = ink.colour;
}
