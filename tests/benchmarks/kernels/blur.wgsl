// A separable blur through a row of workgroup memory with a margin.
const RADIUS = 4;
const WIDTH = 64;
struct Taps { weights: array<vec4f, 3> }
@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> blurred: array<f32>;
@group(0) @binding(2) var<uniform> taps: Taps;
var<workgroup> row: array<f32, WIDTH + 2 * RADIUS>;

@compute @workgroup_size(WIDTH)
fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
    let start = i32(group.x) * WIDTH - RADIUS;
    for (var i = i32(local.x); i < WIDTH + 2 * RADIUS; i += WIDTH) { row[i] = source[max(start + i, 0)]; }
    workgroupBarrier();
    var sum = 0.0;
    for (var d = -RADIUS; d <= RADIUS; d++) {
        let tap = d + RADIUS;
        sum += row[i32(local.x) + tap] * taps.weights[tap / 4][tap % 4];
    }
    blurred[group.x * WIDTH + local.x] = sum;
}
