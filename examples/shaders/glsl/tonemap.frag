#version 450
// Exposure, one of two tone curves, a vignette and gamma.
layout(binding = 0) uniform sampler2D radiance;
layout(push_constant) uniform Grade { float stops; float white; int curve; } grade;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec3 c = texture(radiance, uv).rgb * exp2(grade.stops);
    if (grade.curve == 0)
        c = c / (c + 1.0);
    else
        c = c * (1.0 + c / (grade.white * grade.white)) / (c + 1.0);
    float vignette = 1.0 - 0.5 * smoothstep(0.4, 0.8, distance(uv, vec2(0.5)));
    colour = vec4(pow(clamp(c * vignette, 0.0, 1.0), vec3(1.0 / 2.2)), 1.0);
}
