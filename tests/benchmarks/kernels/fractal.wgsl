// Escape times, coloured from a palette. It has many uniforms and few guards.
struct View { centre: vec2f, zoom: f32, rounds: i32, width: u32, height: u32, limit: f32, phase: f32, seed: u32 }
const PALETTE = array(0x000764u, 0x206bcbu, 0xedffffu, 0xffaa00u, 0x000200u);
@group(0) @binding(0) var<storage, read_write> image: array<u32>;
@group(0) @binding(1) var<uniform> view: View;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&image) { return; }
    let pixel = vec2f(f32(id.x & 255u), f32(id.x >> 8u)) / vec2f(f32(view.width), f32(view.height));
    let c = view.centre + (pixel - 0.5) * view.zoom;
    var z = vec2f(view.phase);
    var round = 0;
    while round < view.rounds {
        z = vec2f(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        if dot(z, z) > view.limit { break; }
        round += 1;
    }
    image[id.x] = PALETTE[round % 5];
}
