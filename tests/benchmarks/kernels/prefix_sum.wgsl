// An inclusive scan of one block, and the block's total.
const BLOCK = 128u;
@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
@group(0) @binding(2) var<storage, read_write> totals: array<u32>;
var<workgroup> scratch: array<u32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn main(
    @builtin(local_invocation_id) local: vec3u,
    @builtin(global_invocation_id) id: vec3u,
    @builtin(workgroup_id) group: vec3u,
) {
    var sum = 0u;
    if id.x < arrayLength(&values) { sum = values[id.x]; }
    scratch[local.x] = sum;
    for (var level = 0u; level < 7u; level++) {
        workgroupBarrier();
        let reach = 1u << level;
        if local.x >= reach { sum += scratch[local.x - reach]; }
        workgroupBarrier();
        scratch[local.x] = sum;
    }
    if id.x < arrayLength(&sums) { sums[id.x] = sum; }
    if local.x == BLOCK - 1u { totals[group.x] = sum; }
}
