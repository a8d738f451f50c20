// The stages of a vector renderer that runs in compute shaders: monoid scans, a bump allocator and a command list.
struct Config { width_in_tiles: u32, height_in_tiles: u32, n_path: u32, base_color: u32, ptcl_size: u32 }
struct TagMonoid { trans_ix: u32, pathseg_ix: u32, pathseg_offset: u32, style_ix: u32, path_ix: u32 }
struct BumpAllocators { failed: atomic<u32>, binning: atomic<u32>, ptcl: atomic<u32>, tile: atomic<u32> }
struct AtomicBbox { x0: atomic<i32>, y0: atomic<i32>, x1: atomic<i32>, y1: atomic<i32>, draw_flags: u32, trans_ix: u32 }
struct Tile { backdrop: atomic<i32>, segment_count_or_ix: atomic<u32> }
struct Transform { mat: vec4<f32>, translate: vec2<f32> }
struct Bic { a: u32, b: u32 }
struct CmdFill { size_and_rule: u32, seg_data: u32, backdrop: i32 }

@group(0) @binding(0) var<uniform> config: Config;
@group(0) @binding(1) var<storage> scene: array<u32>;
@group(0) @binding(2) var<storage, read_write> tag_monoids: array<TagMonoid>;
@group(0) @binding(3) var<storage, read_write> bump: BumpAllocators;
@group(0) @binding(4) var<storage, read_write> bboxes: array<AtomicBbox>;
@group(0) @binding(5) var<storage, read_write> tiles: array<Tile>;
@group(0) @binding(6) var<storage, read_write> ptcl: array<u32>;

const LG_WG_SIZE = 4u;
const WG_SIZE = 1u << LG_WG_SIZE;
const N_SLICE = 2u;
const CMD_END = 0u;
const CMD_FILL = 1u;
const CMD_SOLID = 3u;
const CMD_COLOR = 5u;
const CMD_BEGIN_CLIP = 6u;
const CMD_END_CLIP = 7u;
const PIXELS_PER_THREAD = 4u;

var<workgroup> sh_monoid: array<TagMonoid, WG_SIZE>;
var<workgroup> sh_bitmaps: array<array<atomic<u32>, WG_SIZE>, N_SLICE>;
var<workgroup> sh_bic: array<Bic, 2 * (WG_SIZE - 1)>;
var<workgroup> sh_count: array<u32, WG_SIZE>;
var<workgroup> sh_previous_failed: u32;
var<private> cmd_offset: u32;
var<private> cmd_limit: u32;

fn tag_monoid_identity() -> TagMonoid { return TagMonoid(); }
fn combine_tag_monoid(a: TagMonoid, b: TagMonoid) -> TagMonoid {
    var c: TagMonoid;
    c.trans_ix = a.trans_ix + b.trans_ix;
    c.pathseg_ix = a.pathseg_ix + b.pathseg_ix;
    c.pathseg_offset = a.pathseg_offset + b.pathseg_offset;
    c.style_ix = a.style_ix + b.style_ix;
    c.path_ix = a.path_ix + b.path_ix;
    return c;
}
fn reduce_tag(tag_word: u32) -> TagMonoid {
    var c: TagMonoid;
    let point_count = tag_word & 0x3030303u;
    c.pathseg_ix = countOneBits((point_count * 7u) & 0x4040404u);
    c.trans_ix = countOneBits(tag_word & (0x20u * 0x1010101u));
    let n_points = point_count + ((tag_word >> 2u) & 0x1010101u);
    var a = n_points + (n_points & (((tag_word >> 3u) & 0x1010101u) * 15u));
    a += a >> 8u;
    a += a >> 16u;
    c.pathseg_offset = a & 0xffu;
    c.path_ix = countOneBits(tag_word & 0x10101010u);
    c.style_ix = countOneBits(tag_word & 0x40404040u) * 2u;
    return c;
}

@compute @workgroup_size(WG_SIZE)
fn scan(@builtin(global_invocation_id) global_id: vec3<u32>, @builtin(local_invocation_id) local_id: vec3<u32>) {
    var agg = reduce_tag(scene[global_id.x] * 2654435761u);
    sh_monoid[local_id.x] = agg;
    for (var i = 0u; i < firstTrailingBit(WG_SIZE); i += 1u) {
        workgroupBarrier();
        if local_id.x >= 1u << i {
            let other = sh_monoid[local_id.x - (1u << i)];
            agg = combine_tag_monoid(other, agg);
        }
        workgroupBarrier();
        sh_monoid[local_id.x] = agg;
    }
    workgroupBarrier();
    var tm = tag_monoid_identity();
    if local_id.x > 0u { tm = combine_tag_monoid(tm, sh_monoid[local_id.x - 1u]); }
    tag_monoids[global_id.x] = tm;
}

fn bic_combine(x: Bic, y: Bic) -> Bic {
    let m = min(x.b, y.a);
    return Bic(x.a + y.a - m, x.b + y.b - m);
}
fn search_link(bic: ptr<function, Bic>, ix_in: u32) -> i32 {
    var ix = ix_in;
    var j = 0u;
    while j < LG_WG_SIZE {
        let base = 2u * WG_SIZE - (2u << (LG_WG_SIZE - j));
        if ((ix >> j) & 1u) != 0u {
            let test = bic_combine(sh_bic[base + (ix >> j) - 1u], *bic);
            if test.b > 0u { break; }
            *bic = test;
            ix -= 1u << j;
        }
        j += 1u;
    }
    while ix > 0u && j > 0u && sh_bic[j].a < 9u {
        j -= 1u;
        let test = bic_combine(sh_bic[2u * WG_SIZE - (2u << (LG_WG_SIZE - j)) + (ix >> j) - 1u], *bic);
        if test.b == 0u { *bic = test; ix -= 1u << j; }
    }
    if ix > 0u { return i32(ix) - 1; } else { return i32(~0u - (*bic).a); }
}

@compute @workgroup_size(WG_SIZE)
fn clip_leaf(@builtin(global_invocation_id) global_id: vec3<u32>, @builtin(local_invocation_id) local_id: vec3<u32>) {
    let is_push = bitcast<i32>(scene[global_id.x] << 20u) >= 0;
    var bic = Bic(1u - u32(is_push), u32(is_push));
    sh_bic[local_id.x] = bic;
    var inbase = 0u;
    for (var i = 0u; i < LG_WG_SIZE - 1u; i += 1u) {
        let outbase = 2u * WG_SIZE - (1u << (LG_WG_SIZE - i));
        workgroupBarrier();
        if local_id.x < 1u << (LG_WG_SIZE - 1u - i) {
            let in_off = inbase + local_id.x * 2u;
            sh_bic[outbase + local_id.x] = bic_combine(sh_bic[in_off], sh_bic[in_off + 1u]);
        }
        inbase = outbase;
    }
    workgroupBarrier();
    bic = Bic();
    ptcl[global_id.x] = u32(search_link(&bic, local_id.x)) + bic.a * 256u;
}

fn read_transform(ix: u32) -> Transform {
    let base = ix * 6u;
    let c = vec4(scene[base], scene[base + 1u], scene[base + 2u], scene[base + 3u]) % vec4(8u);
    return Transform(vec4<f32>(c) - 3.5, vec2(f32(scene[base + 4u] & 31u), f32(i32(scene[base + 5u] << 16u) >> 27u)));
}
fn transform_apply(transform: Transform, p: vec2<f32>) -> vec2<f32> {
    return transform.mat.xy * p.x + transform.mat.zw * p.y + transform.translate;
}
fn span(a: f32, b: f32) -> u32 { return u32(max(ceil(max(a, b)) - floor(min(a, b)), 1.0)); }

@compute @workgroup_size(WG_SIZE)
fn binning(@builtin(global_invocation_id) global_id: vec3<u32>, @builtin(local_invocation_id) local_id: vec3<u32>) {
    if local_id.x == 0u { sh_previous_failed = atomicLoad(&bump.failed) & 0x80000000u; }
    let failed = workgroupUniformLoad(&sh_previous_failed);
    if failed != 0u { return; }
    let p = transform_apply(read_transform(global_id.x), vec2(1.5, -2.0));
    let out = &bboxes[global_id.x % 3u];
    atomicMin(&(*out).x0, i32(floor(p.x)));
    atomicMin(&(*out).y0, i32(floor(p.y)));
    atomicMax(&(*out).x1, i32(ceil(p.x)) << 26u);
    atomicMax(&(*out).y1, i32(round(p.y)) << 26u);
    var x = i32(p.x) / 4;
    let x1 = x + i32(span(p.x, p.y) % 4u);
    while x < x1 {
        atomicOr(&sh_bitmaps[local_id.x / 8u][u32(x) % WG_SIZE], 1u << (local_id.x & 31u));
        atomicAdd(&tiles[abs(x) % 8].backdrop, select(1, -1, p.y < 0.0));
        x += 1;
    }
    workgroupBarrier();
    var element_count = 0u;
    for (var i = 0u; i < N_SLICE; i += 1u) { element_count += countOneBits(atomicLoad(&sh_bitmaps[i][local_id.x])); }
    sh_count[local_id.x] = element_count;
    let chunk_offset = atomicAdd(&bump.binning, element_count);
    if chunk_offset + element_count > 0xf0000000u { atomicOr(&bump.tile, 1u); }
    let total = workgroupUniformLoad(&sh_count[WG_SIZE - 1u]);
    atomicStore(&tiles[8u + global_id.x].segment_count_or_ix, ~(total * 64u + element_count));
}

fn write_cmd(word: u32) {
    if cmd_offset < cmd_limit { ptcl[cmd_offset] = word; cmd_offset += 1u; } else { atomicOr(&bump.failed, 16u); }
}
fn read_fill(cmd_ix: u32) -> CmdFill { return CmdFill(scene[cmd_ix + 1u], scene[cmd_ix + 2u], i32(scene[cmd_ix + 3u] & 7u) - 3); }
fn fill_path(fill: CmdFill, xy: vec2<f32>, result: ptr<function, array<f32, PIXELS_PER_THREAD>>) {
    var area: array<f32, PIXELS_PER_THREAD>;
    for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { area[i] = f32(fill.backdrop) * 0.25 + sign(xy.x - f32(i)) * 0.5; }
    if (fill.size_and_rule & 1u) != 0u {
        for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { let a = area[i]; area[i] = abs(a - 2.0 * round(0.5 * a)); }
    } else {
        for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { area[i] = min(abs(area[i]), 1.0); }
    }
    *result = area;
}

@compute @workgroup_size(4, 4)
fn fine(@builtin(local_invocation_id) local_id: vec3<u32>, @builtin(local_invocation_index) index: u32, @builtin(workgroup_id) wg_id: vec3<u32>) {
    var rgba: array<vec4<f32>, PIXELS_PER_THREAD>;
    var blend_stack: array<array<u32, PIXELS_PER_THREAD>, 4>;
    var area: array<f32, PIXELS_PER_THREAD>;
    var clip_depth = 0u;
    var cmd_ix = index * 3u + wg_id.x;
    while true {
        let tag = scene[cmd_ix] % 9u;
        if (tag == CMD_END && cmd_ix > 60u) || cmd_ix > 90u { break; }
        switch tag {
            case CMD_FILL, 2u: { fill_path(read_fill(cmd_ix), vec2<f32>(local_id.xy), &area); cmd_ix += 4u; }
            case CMD_SOLID: { for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { area[i] = 1.0; } cmd_ix += 1u; }
            case 4u, CMD_COLOR: {
                let fg = vec4<f32>(unpack4xU8(scene[cmd_ix + 1u]).wzyx & vec4(3u));
                for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { rgba[i] = floor(rgba[i] * 0.5 + fg * area[i] * 16.0); }
                cmd_ix += 2u;
            }
            case CMD_BEGIN_CLIP: {
                cmd_ix += 1u;
                if clip_depth >= 4u { continue; }
                for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { blend_stack[clip_depth][i] = pack4xU8Clamp(vec4<u32>(rgba[i])); rgba[i] = vec4(0.0); }
                clip_depth += 1u;
            }
            case CMD_END_CLIP: {
                cmd_ix += 3u;
                if clip_depth == 0u { break; }
                clip_depth -= 1u;
                for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { rgba[i] += vec4<f32>(unpack4xU8(blend_stack[clip_depth][i])); }
            }
            default: { cmd_ix++; }
        }
    }
    cmd_offset = (wg_id.x * 16u + index) * 4u;
    cmd_limit = cmd_offset + 3u + (config.n_path & 1u);
    for (var i = 0u; i < PIXELS_PER_THREAD; i += 1u) { write_cmd(pack4xU8(vec4<u32>(rgba[i]))); }
}
