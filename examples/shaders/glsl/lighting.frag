#version 450
// Blinn-Phong shading with point lights and distance fog.
struct Light { vec4 position; vec4 colour; };
layout(binding = 0) uniform Scene { vec4 eye; vec4 fog; int light_count; float shininess; Light lights[8]; } scene;
layout(binding = 1) uniform sampler2D albedo_map;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    vec4 albedo = texture(albedo_map, uv);
    vec3 n = normalize(normal);
    vec3 to_eye = scene.eye.xyz - position;
    vec3 lit = vec3(0.03);
    for (int i = 0; i < scene.light_count; i++) {
        vec3 to_light = scene.lights[i].position.xyz - position;
        float reach = length(to_light) / scene.lights[i].position.w;
        if (reach < 1.0) {
            vec3 l = normalize(to_light);
            float diffuse = max(dot(n, l), 0.0);
            float specular = pow(max(dot(n, normalize(l + normalize(to_eye))), 0.0), scene.shininess);
            lit += scene.lights[i].colour.rgb * (diffuse + specular) * pow(1.0 - reach, 2.0);
        }
    }
    float haze = clamp(length(to_eye) / scene.fog.w, 0.0, 1.0);
    colour = vec4(mix(albedo.rgb * lit, scene.fog.rgb, haze), albedo.a);
}
