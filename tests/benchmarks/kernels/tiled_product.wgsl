// A matrix product through 16 by 16 tiles of workgroup memory. Each invocation gives two rows of one column.
struct Shape { rows: u32, columns: u32, inner: u32, scale: f32 }
const TILE = 16u;
const ROWS = 2u;
@group(0) @binding(0) var<storage, read> left: array<f32>;
@group(0) @binding(1) var<storage, read> right: array<f32>;
@group(0) @binding(2) var<storage, read_write> product: array<f32>;
@group(0) @binding(3) var<uniform> shape: Shape;
var<workgroup> left_tile: array<array<f32, TILE>, TILE>;
var<workgroup> right_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE / ROWS)
fn main(@builtin(local_invocation_id) local: vec3u, @builtin(workgroup_id) group: vec3u) {
    let column = group.x * TILE + local.x;
    var sums: array<f32, ROWS>;
    for (var tile = 0u; tile < (shape.inner + TILE - 1u) / TILE; tile++) {
        for (var r = 0u; r < ROWS; r++) {
            let y = local.y * ROWS + r;
            let row = group.y * TILE + y;
            var from_left = 0.0;
            var from_right = 0.0;
            if row < shape.rows && tile * TILE + local.x < shape.inner {
                from_left = left[row * shape.inner + tile * TILE + local.x];
            }
            if column < shape.columns && tile * TILE + y < shape.inner {
                from_right = right[(tile * TILE + y) * shape.columns + column];
            }
            left_tile[y][local.x] = from_left;
            right_tile[y][local.x] = from_right;
        }
        workgroupBarrier();
        for (var k = 0u; k < TILE; k++) {
            for (var r = 0u; r < ROWS; r++) { sums[r] += left_tile[local.y * ROWS + r][k] * right_tile[k][local.x]; }
        }
        workgroupBarrier();
    }
    for (var r = 0u; r < ROWS; r++) {
        let row = group.y * TILE + local.y * ROWS + r;
        if row < shape.rows && column < shape.columns { product[row * shape.columns + column] = sums[r] * shape.scale; }
    }
}
