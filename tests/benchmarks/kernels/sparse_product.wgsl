// A sparse matrix in compressed rows times a vector, and a binary search for each result's bucket.
@group(0) @binding(0) var<storage, read> starts: array<u32>;
@group(0) @binding(1) var<storage, read> columns: array<u32>;
@group(0) @binding(2) var<storage, read> weights: array<f32>;
@group(0) @binding(3) var<storage, read_write> buckets: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x;
    if row >= arrayLength(&buckets) { return; }
    var sum = 0.0;
    let first = starts[row];
    for (var k = first; k < first + (starts[row + 1u] & 15u); k++) { sum += weights[k] * weights[columns[k]]; }
    var low = 0u;
    var high = arrayLength(&weights);
    while low < high {
        let middle = (low + high) / 2u;
        if weights[middle] < sum { low = middle + 1u; } else { high = middle; }
    }
    buckets[row] = low;
}
