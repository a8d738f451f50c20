// The coverage of one 16 by 16 tile of a vector drawing, from the segments that were binned to it.
struct Config { tiles_across: u32, tiles_down: u32, segment_count: u32, paths: u32, background: u32, stride: u32 }
struct Segment { start: vec2f, end: vec2f }
struct Tile { first: u32, count: u32 }
const PIXELS = 4u;
@group(0) @binding(0) var<storage, read> segments: array<Segment>;
@group(0) @binding(1) var<storage, read> tiles: array<Tile>;
@group(0) @binding(2) var<storage, read_write> image: array<u32>;
@group(0) @binding(3) var<uniform> config: Config;

fn accumulate(tile: Tile, at: vec2f, area: ptr<function, array<f32, PIXELS>>) {
    for (var i = 0u; i < tile.count % 32u; i++) {
        let segment = segments[tile.first + i];
        let top = clamp(segment.start.y - at.y, 0.0, 1.0);
        let bottom = clamp(segment.end.y - at.y, 0.0, 1.0);
        if top != bottom {
            let middle = (segment.start.x + segment.end.x) * 0.5 - at.x;
            for (var k = 0u; k < PIXELS; k++) {
                (*area)[k] += (top - bottom) * clamp(f32(k + 1u) - middle, 0.0, 1.0);
            }
        }
    }
}

@compute @workgroup_size(4, 16)
fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
    let corner = vec2u(group.x % config.tiles_across, group.x / config.tiles_across) * 16u;
    let pixel = corner + vec2u(local.x * PIXELS, local.y);
    var area: array<f32, PIXELS>;
    accumulate(tiles[group.x], vec2f(pixel), &area);
    for (var k = 0u; k < PIXELS; k++) {
        let alpha = u32(saturate(abs(area[k])) * 255.0);
        image[pixel.y * config.stride + pixel.x + k] = (config.background & 0xffffffu) | (alpha << 24u);
    }
}
