// Moves particles on by one step. The three Python files here each run it on another API.

struct Step {
    turn: mat3x3f,
    gravity: vec3f,
    seconds: f32,
}

struct Particle {
    position: vec3f,
    velocity: vec3f,
}

struct Swarm {
    moved: atomic<u32>,
    particles: array<Particle>,
}

override width = 64u;

@group(0) @binding(0) var<uniform> step: Step;
@group(0) @binding(1) var<storage, read_write> swarm: Swarm;

@compute @workgroup_size(width)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&swarm.particles) {
        return;
    }
    let particle = &swarm.particles[id.x];
    (*particle).velocity = step.turn * (*particle).velocity + step.gravity * step.seconds;
    (*particle).position += (*particle).velocity * step.seconds;
    atomicAdd(&swarm.moved, 1u);
}
