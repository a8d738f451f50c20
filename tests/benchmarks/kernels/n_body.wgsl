// Gravity between all pairs of bodies, a tile at a time.
struct Simulation { bodies: u32, dt: f32, softening: f32, damping: f32 }
@group(0) @binding(0) var<storage, read> positions: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> velocities: array<vec4f>;
@group(0) @binding(2) var<uniform> simulation: Simulation;
var<workgroup> tile: array<vec4f, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3u) {
    let own = positions[id.x];
    var pull = vec3f();
    for (var base = 0u; base < simulation.bodies; base += 64u) {
        if base + lane < simulation.bodies { tile[lane] = positions[base + lane]; } else { tile[lane] = vec4f(); }
        workgroupBarrier();
        for (var k = 0; k < 64; k++) {
            let toward = tile[k].xyz - own.xyz;
            let nearness = inverseSqrt(dot(toward, toward) + simulation.softening);
            pull += toward * (tile[k].w * nearness * nearness * nearness);
        }
        workgroupBarrier();
    }
    velocities[id.x] = (velocities[id.x] + vec4f(pull * simulation.dt, 0.0)) * simulation.damping;
}
