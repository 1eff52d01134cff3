#version 450
// One direction of a separable blur.
layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Blur { vec2 stride; } blur;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    float weights[3] = float[](0.375, 0.25, 0.0625);
    vec4 sum = texture(picture, uv) * weights[0];
    for (int i = 1; i < 3; i++) {
        sum += texture(picture, uv + blur.stride * float(i)) * weights[i];
        sum += texture(picture, uv - blur.stride * float(i)) * weights[i];
    }
    colour = sum;
}
