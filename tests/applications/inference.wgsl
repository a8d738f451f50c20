// Kernels as a machine-learning runtime fills them in from templates.
override workgroup_x: u32 = 4u;
override workgroup_y: u32 = 4u;
@id(7) override has_bias: bool = true;
override activation: i32 = 1;
override alpha = 0.25;
override tile_inner = workgroup_x * 4u;
alias output_indices_t = array<u32, 5>;
alias value_t = vec4<f32>;
struct Uniforms { NAN: f32, dim_a_outer: i32, dim_b_outer: i32, dim_inner: i32, a_shape: vec3<u32>, a_strides: vec3<u32>, output_shape: array<vec4<u32>, 2>, pads: vec2<i32>, output_size: u32 }
struct Block { scale: u32, quants: array<u32, 4> }
@group(0) @binding(0) var<storage, read> a: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> b: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> weights: array<Block>;
@group(0) @binding(3) var<storage, read_write> result: array<value_t>;
@group(0) @binding(4) var<uniform> uniforms: Uniforms;
@group(0) @binding(5) var<storage, read_write> output: array<i32>;
var<workgroup> mm_Asub: array<array<vec4<f32>, 4>, 16>;
var<workgroup> mm_Bsub: array<array<vec4<f32>, 4>, 16>;
var<workgroup> partial: array<vec2<f32>, tile_inner>;
var<private> localId: vec3<u32>;
var<private> globalId: vec3<u32>;
var<private> numWorkgroups: vec3<u32>;
const rowPerThread = 4;

fn isnan(val: f32) -> bool { let bits: u32 = bitcast<u32>(val); return (bits & 0x7fffffffu) > 0x7f800000u; }
fn isnanVec4(val: vec4<f32>) -> vec4<bool> { return (bitcast<vec4<u32>>(val) & vec4<u32>(0x7fffffffu)) > vec4<u32>(0x7f800000u); }
fn idiv(a: i32, b: i32, sign: f32) -> i32 {
  var res: i32 = a / b;
  if (sign < 0. && a % b != 0) { res = res - 1; }
  return res;
}
fn coordsInBounds2D(coord: vec2<i32>, shape: vec2<i32>) -> bool { return all(coord >= vec2<i32>(0)) && all(coord < shape); }
fn mm_readA(batch: i32, row: i32, col: i32) -> vec4<f32> {
  var value = vec4<f32>(0.0);
  if (coordsInBounds2D(vec2(row, col), vec2(16 - uniforms.dim_a_outer % 3, 30))) { value = a[dot(vec3(batch, row, col), vec3(0, 32, 1)) / 4]; }
  return value;
}
fn mm_write(row: i32, col: i32, valueIn: vec4<f32>) {
  var value = valueIn;
  if (has_bias) { value = value + b[col]; }
  switch activation {
    case 0 {}
    case 1 { value = select(alpha * value, value, value >= vec4<f32>(8.0)); }
    default { value = 1.0 / (1.0 + exp(-value)); }
  }
  result[row * 8 + col] = select(value, vec4<f32>(uniforms.NAN), isnanVec4(value));
}
fn multiply() {
  let tileRow = i32(localId.y) * rowPerThread;
  let tileCol = i32(localId.x);
  var kStart = 0;
  var acc: array<vec4<f32>, rowPerThread>;
  for (var t = 0; t < (17 + uniforms.dim_inner % 8 - 1) / 16 + 1; t++) {
    for (var innerRow = 0; innerRow < rowPerThread; innerRow++) {
      mm_Asub[tileRow + innerRow][tileCol] = mm_readA(0, tileRow + innerRow, kStart + tileCol * 4);
      mm_Bsub[tileRow + innerRow][tileCol] = b[(kStart + tileRow + innerRow) * 4 + i32(globalId.x)];
    }
    kStart = kStart + 16;
    workgroupBarrier();
    for (var k = 0; k < 16 / 4; k++) {
      let BCached0 = mm_Bsub[k * 4][tileCol];
      let BCached1 = mm_Bsub[k * 4 + 1][tileCol];
      let BCached2 = mm_Bsub[k * 4 + 2][tileCol];
      let BCached3 = mm_Bsub[k * 4 + 3][tileCol];
      for (var i = 0; i < rowPerThread; i++) {
        let ACached = mm_Asub[tileRow + i][k];
        acc[i] = fma(BCached0, vec4<f32>(ACached[0]), acc[i]);
        acc[i] += mat3x4<f32>(BCached1, BCached2, BCached3) * ACached.yzw;
      }
    }
    workgroupBarrier();
  }
  for (var innerRow = 0; innerRow < rowPerThread; innerRow++) { mm_write(tileRow + innerRow, i32(globalId.x), acc[innerRow]); }
}
@compute @workgroup_size(workgroup_x, workgroup_y, 1)
fn _start(@builtin(local_invocation_id) LocalId: vec3<u32>, @builtin(global_invocation_id) GlobalId: vec3<u32>, @builtin(num_workgroups) NumWorkgroups: vec3<u32>) {
  localId = LocalId;
  globalId = GlobalId;
  numWorkgroups = NumWorkgroups;
  multiply();
}

fn o2i_output(offset: u32) -> output_indices_t {
  var indices: output_indices_t;
  var current = offset;
  for (var i = 0u; i < 4u; i++) {
    let stride = uniforms.output_shape[i / 4u][i % 4u] % 5u + 1u;
    indices[i] = current % stride;
    current /= stride;
  }
  indices[4] = current;
  return indices;
}
fn i2o_a(indices: output_indices_t) -> u32 { return uniforms.a_strides[2] * (indices[4]) + uniforms.a_strides[1] * (indices[1]) + indices[0]; }
@compute @workgroup_size(tile_inner)
fn quantised(@builtin(global_invocation_id) global_id: vec3<u32>, @builtin(local_invocation_index) local_idx: u32) {
  let block = weights[i2o_a(o2i_output(global_id.x)) % arrayLength(&weights)];
  let scale = unpack2x16float((block.scale & 0x07000700u) | 0x38003800u);
  var sum = 0.0;
  var exact = 0;
  for (var word = 0u; word < 4u; word++) {
    let packed = block.quants[word];
    let lower = unpack4xU8(packed & 0x0F0F0F0Fu);
    let upper = unpack4xU8((packed >> 4) & 0x0F0F0F0Fu);
    let values = mat2x4<f32>(f32(lower[0]), f32(upper[0]), f32(lower[1]), f32(upper[1]), f32(lower[2]), f32(upper[2]), f32(lower[3]), f32(upper[3]));
    let dequantised = (values - mat2x4<f32>(vec4(8.0), vec4(8.0))) * scale[word & 1u];
    sum += dot(a[word * 2u], dequantised[0]) + dot(a[word * 2u + 1u], dequantised[1]);
    exact += dot4I8Packed(packed, pack4xI8Clamp(vec4<i32>(b[word] * 300.0) - 100)) + extractBits(bitcast<i32>(packed), word * 8u, 5u);
  }
  partial[local_idx] = vec2(sum, -3.402823e+38f);
  workgroupBarrier();
  var reduce_size = tile_inner;
  for (var curr = reduce_size >> 1; curr > 0; curr = reduce_size >> 1) {
    reduce_size = curr + (reduce_size & 1);
    if (local_idx < curr) { partial[local_idx] = max(partial[local_idx], partial[local_idx + reduce_size]); }
    workgroupBarrier();
  }
  output[global_id.x] = idiv(exact, i32(local_idx) - 5, f32(exact)) + i32(partial[0].x * 4.0) + i32(isnan(sum));
}
