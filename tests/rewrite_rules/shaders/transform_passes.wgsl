// The passes of a radix-4 and a radix-2 transform over a block, a reduction, and a walk back down a mip chain.
struct Levels { count: u32, origin: vec2f, tint: vec3f, level: i32, tile: u32 }
@group(0) @binding(0) var<storage, read_write> block: array<f32, 256>;
@group(0) @binding(1) var<storage, read_write> packed: array<u32>;
@group(0) @binding(2) var<uniform> levels: Levels;

fn field(word: u32, first: u32, count: u32) -> u32 { return extractBits(word, first, count); }

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
    for (var span = 1u; span < 64u; span *= 4u) { block[lane] += block[lane ^ span]; }
    for (var span = 1u; span < 256u; span *= 2u) { block[lane] -= block[lane ^ span]; }
    for (var span = 1u; span < 256u; span <<= 1u) { block[lane] *= block[span]; }
    for (var half = 32u; half > 0u; half >>= 1u) { block[lane] += block[lane + half]; }
    for (var size = levels.count; size > 1u; size /= 3u) { block[lane] += f32(size); }
    for (var level = levels.count; level > 0u; level--) { block[lane] *= 0.5; }
    for (var tap = 8; tap >= 0; tap += -2) { block[lane] += block[tap]; }

    let start = levels.tile * 64u;
    let end = start + lane;
    let words = (end - start) * 4u * 2u + 1u + 2u;
    let centre = levels.origin.xy * length(levels.tint.xyz);
    let cell = i32(clamp(centre.x, -8.0, 8.0)) + levels.level / i32(levels.count & 7u) + levels.level % i32(lane);
    packed[words] = field(packed[lane], 4u, 8u) + u32(cell) + u32(levels.level);
}
