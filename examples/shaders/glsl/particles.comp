#version 450
// One step of particles that fall and bounce.
layout(local_size_x = 64) in;
struct Particle { vec4 position; vec4 velocity; };
layout(binding = 0) buffer Particles { Particle all[]; } particles;
layout(push_constant) uniform Step { vec4 gravity; float seconds; float bounce; uint count; } world;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= world.count)
        return;
    vec3 velocity = particles.all[i].velocity.xyz + world.gravity.xyz * world.seconds;
    vec3 position = particles.all[i].position.xyz + velocity * world.seconds;
    if (position.y < 0.0 && velocity.y < 0.0) {
        position.y = -position.y * world.bounce;
        velocity.y = -velocity.y * world.bounce;
    }
    particles.all[i].position = vec4(position, 1.0);
    particles.all[i].velocity = vec4(velocity, 0.0);
}
