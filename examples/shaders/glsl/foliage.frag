#version 450
// Alpha-tested leaves that dissolve in a checker pattern with distance.
layout(binding = 0) uniform sampler2D leaves;
layout(push_constant) uniform Foliage { vec4 sun; float cutoff; float fade_start; } foliage;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec4 colour;

void main() {
    vec4 leaf = texture(leaves, uv);
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    bool is_odd = (pixel.x + pixel.y) % 2u == 1u;
    if (leaf.a < foliage.cutoff || is_odd && gl_FragCoord.z > foliage.fade_start)
        discard;
    vec3 n = gl_FrontFacing ? normal : -normal;
    colour = vec4(leaf.rgb * (dot(n, foliage.sun.xyz) * 0.5 + 0.5), 1.0);
}
