#version 450
// Moves a vertex by up to four bones, each a rotation and an offset.
struct Bone { vec4 rotation; vec4 offset; };
layout(binding = 0) uniform Camera { mat4 view_projection; } camera;
layout(binding = 1) readonly buffer Skeleton { Bone bones[]; } skeleton;
layout(location = 0) in vec3 position;
layout(location = 1) in uvec4 joints;
layout(location = 2) in vec4 weights;
layout(location = 0) out vec3 world_position;

vec3 rotate(vec4 q, vec3 v) { return v + 2.0 * cross(q.xyz, cross(q.xyz, v) + q.w * v); }

void main() {
    vec3 moved = vec3(0.0);
    for (int i = 0; i < 4; i++) {
        if (weights[i] == 0.0)
            break;
        moved += weights[i] * (rotate(skeleton.bones[joints[i]].rotation, position) + skeleton.bones[joints[i]].offset.xyz);
    }
    world_position = moved;
    gl_Position = camera.view_projection * vec4(moved, 1.0);
}
