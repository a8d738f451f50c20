// One step of a grid fluid: advects the velocity, and relaxes the pressure once.
struct Grid { width: i32, height: i32, dt: f32, viscosity: f32, decay: f32, time: f32 }
@group(0) @binding(0) var<storage, read> velocity: array<vec2f>;
@group(0) @binding(1) var<storage, read> pressure: array<f32>;
@group(0) @binding(2) var<storage, read_write> next: array<vec4f>;
@group(0) @binding(3) var<uniform> grid: Grid;

fn cell(x: i32, y: i32) -> i32 {
    return clamp(y, 0, grid.height - 1) * grid.width + clamp(x, 0, grid.width - 1);
}

fn velocity_at(at: vec2f) -> vec2f {
    let corner = vec2i(floor(at));
    let weight = fract(at);
    let top = mix(velocity[cell(corner.x, corner.y)], velocity[cell(corner.x + 1, corner.y)], weight.x);
    let bottom = mix(velocity[cell(corner.x, corner.y + 1)], velocity[cell(corner.x + 1, corner.y + 1)], weight.x);
    return mix(top, bottom, weight.y);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= arrayLength(&next) { return; }
    let x = i32(id.x) % grid.width;
    let y = i32(id.x) / grid.width;
    let moved = velocity_at(vec2f(f32(x), f32(y)) - velocity[id.x] * grid.dt) * grid.decay;
    let divergence = velocity[cell(x + 1, y)].x - velocity[cell(x - 1, y)].x
        + velocity[cell(x, y + 1)].y - velocity[cell(x, y - 1)].y;
    let around = pressure[cell(x - 1, y)] + pressure[cell(x + 1, y)] + pressure[cell(x, y - 1)] + pressure[cell(x, y + 1)];
    next[id.x] = vec4f(moved, (around - divergence * 0.5) * 0.25, divergence);
}
