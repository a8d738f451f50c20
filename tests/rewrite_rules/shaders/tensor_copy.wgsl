// A general strided copy, as a tensor library would write it once and then specialise for the dense case.
override stride = 1u;
override batch_stride = 0u;
override offset = 0u;
override padding = 0u;
override groups = 1u;
override packing_shift = 0u;
override flags = 0u;
override gain = 1.0;
override check_bounds = true;
override skip_all = false;
const WIDTH = 64u;

struct Shape { count: u32, rows: u32, bias: f32 }
@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read> labels: array<i32>;
@group(0) @binding(2) var<storage, read_write> copied: array<f32>;
@group(0) @binding(3) var<storage, read_write> copied_labels: array<i32>;
@group(0) @binding(4) var<storage, read_write> tags: array<u32>;
@group(0) @binding(5) var<uniform> shape: Shape;

@compute @workgroup_size(WIDTH)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let inside = id.x < shape.count;
    if (check_bounds && !inside) || skip_all { return; }
    let row = id.x / WIDTH;
    let column = id.x % WIDTH;
    let at = (row * WIDTH + column) * stride + id.y * batch_stride + offset - padding;
    let value = source[(at / groups) >> packing_shift] * gain;
    copied[id.x] = (value + -shape.bias) / 2.0;
    copied_labels[id.x] = labels[id.x % arrayLength(&labels)];
    let last = select(shape.count, arrayLength(&tags) - 1u, check_bounds);
    tags[min(id.x, last)] = ((lane % WIDTH) << packing_shift) | flags;
}
