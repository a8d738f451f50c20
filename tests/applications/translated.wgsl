// What a translator from SPIR-V or GLSL writes: private state, pointer parameters, and control flow rebuilt from jumps.
alias Arr = array<i32, 10u>;
alias RTArr = array<i32>;
struct strided_arr { @size(16) el: f32 }
alias Arr_1 = array<strided_arr, 4u>;
struct buf0 { /* @offset(0) */ injectionSwitch: vec2f, /* @offset(16) */ @align(16) x_GLF_uniform_float_values: Arr_1, m: mat3x2f }
struct doesNotMatter { x_compute_data: RTArr }
struct QuicksortObject { numbers: Arr }
struct BST { data: i32, leftIndex: i32, rightIndex: i32 }
struct gl_PerVertex { gl_Position: vec4<f32>, gl_PointSize: f32, gl_ClipDistance: array<f32, 1> }
@group(0) @binding(0) var<uniform> x_6: buf0;
@group(0) @binding(1) var<storage, read_write> x_12: doesNotMatter;
var<private> gl_GlobalInvocationID_1: vec3u;
var<private> obj: QuicksortObject;
var<private> tree_1: array<BST, 10u>;
var<private> unnamed: gl_PerVertex = gl_PerVertex(vec4<f32>(0f, 0f, 0f, 1f), 1f, array<f32, 1>());
const x_90 = vec2i(1i, -2147483647i - 1i);

fn swap_i1_i1_(i: ptr<function, i32>, j: ptr<function, i32>) {
  var temp: i32;
  let x_225 = *(i);
  let x_227 = obj.numbers[x_225];
  temp = x_227;
  let x_228 = *(i);
  obj.numbers[x_228] = obj.numbers[*(j)];
  let x_233 = *(j);
  obj.numbers[x_233] = temp;
  return;
}
fn performPartition_i1_i1_(l: ptr<function, i32>, h: ptr<function, i32>) -> i32 {
  var pivot: i32; var i_1: i32; var j_1: i32; var param: i32; var param_1: i32;
  pivot = obj.numbers[*(h)];
  i_1 = (*(l) - 1i);
  j_1 = *(l);
  loop {
    if ((j_1 <= (*(h) - 1i))) {} else { break; }
    if ((obj.numbers[j_1] <= pivot)) {
      i_1 = (i_1 + 1i);
      param = i_1;
      param_1 = j_1;
      swap_i1_i1_(&(param), &(param_1));
    }
    continuing { j_1 = bitcast<i32>((bitcast<u32>(j_1) + bitcast<u32>(1i))); }
  }
  param = (i_1 + 1i);
  param_1 = *(h);
  swap_i1_i1_(&(param), &(param_1));
  let x_277 = i_1;
  return (x_277 + 1i);
}
fn quicksort_() {
  var l_1: i32; var h_1: i32; var top: i32; var stack: Arr; var p: i32; var param_4: i32; var param_5: i32;
  top = -1i;
  let x_280 = (top + 1i); top = x_280; stack[x_280] = l_1;
  let x_284 = (top + 1i); top = x_284; stack[x_284] = 9i;
  loop {
    if ((top >= 0i)) {} else { break; }
    let x_294 = top; top = (x_294 - 1i); h_1 = stack[x_294];
    let x_298 = top; top = (x_298 - 1i); l_1 = stack[x_298];
    param_4 = l_1; param_5 = h_1;
    let x_304 = performPartition_i1_i1_(&(param_4), &(param_5));
    p = x_304;
    if (((p - 1i) > l_1)) {
      let x_312 = (top + 1i); top = x_312; stack[x_312] = l_1;
      let x_316 = (top + 1i); top = x_316; stack[x_316] = (p - 1i);
    }
    if (((p + 1i) < h_1)) {
      let x_327 = (top + 1i); top = x_327; stack[x_327] = (p + 1i);
      let x_332 = (top + 1i); top = x_332; stack[x_332] = h_1;
    }
  }
  return;
}
fn makeTreeNode_struct_BST_i1_i1_i11_i1_(tree: ptr<private, BST>, data: ptr<function, i32>) {
  (*(tree)).data = *(data);
  (*(tree)).leftIndex = -1i;
  (*(tree)).rightIndex = -1i;
  return;
}
fn insert_i1_i1_(treeIndex: ptr<function, i32>, data_1: ptr<function, i32>) {
  var baseIndex: i32;
  var x_171 = false;
  switch (0u) {
    default: {
      loop {
        var x_170_phi: i32;
        if ((baseIndex <= *(treeIndex))) {} else { break; }
        let x_179 = *(data_1) <= tree_1[baseIndex].data;
        if (x_179) { x_170_phi = tree_1[baseIndex].leftIndex; } else { x_170_phi = tree_1[baseIndex].rightIndex; }
        let x_170 = x_170_phi;
        switch (x_170) {
          case -1i: {
            if (x_179) { tree_1[baseIndex].leftIndex = *(treeIndex); } else { tree_1[baseIndex].rightIndex = *(treeIndex); }
            makeTreeNode_struct_BST_i1_i1_i11_i1_(&(tree_1[*(treeIndex)]), data_1);
            x_171 = true;
            break;
          }
          default: { continue; }
        }
        if (x_171) { break; }
        continuing { baseIndex = x_170; }
      }
      if (x_171) { break; }
      return;
    }
  }
  unnamed.gl_ClipDistance[0i] += 1.0f;
  return;
}
fn search_i1_(t: ptr<function, i32>) -> i32 {
  var index: i32; var currentNode: BST; var x_231: i32; var phi_40_: bool; var local: i32;
  var loop_init = true;
  loop {
    if !loop_init { local = (local + 1i); }
    loop_init = false;
    let _e12 = index;
    phi_40_ = (_e12 != -1i);
    if phi_40_ { let _e15 = local; phi_40_ = (_e15 < 12i); }
    let _e18 = phi_40_;
    if !(_e18) { break; }
    {
      currentNode = tree_1[index];
      if ((currentNode.data == *(t))) { return local; }
      if ((*(t) > currentNode.data)) { x_231 = currentNode.rightIndex; } else { x_231 = currentNode.leftIndex; }
      index = x_231;
      continue;
    }
  }
  return -1i;
}
fn main_1() {
  var i_2: i32; var param_6: i32; var param_7: i32; var m: mat3x2f; var v: vec4f; var count: u32;
  let x_50 = gl_GlobalInvocationID_1.x;
  loop {
    let x_60 = i_2;
    obj.numbers[x_60] = (x_12.x_compute_data[(bitcast<i32>((x_50 * 10u)) + x_60)] % 97i);
    continuing { i_2 = (x_60 + 1i); break if !((i_2 < 10i)); }
  }
  param_6 = obj.numbers[0i];
  makeTreeNode_struct_BST_i1_i1_i11_i1_(&(tree_1[0i]), &(param_6));
  i_2 = 1i;
  loop {
    if ((i_2 < 10i)) {} else { break; }
    continuing { param_6 = i_2; param_7 = obj.numbers[i_2]; insert_i1_i1_(&(param_6), &(param_7)); i_2 = (i_2 + 1i); }
  }
  quicksort_();
  m = x_6.m;
  i_2 = 0i;
  loop {
    var x_411: bool;
    var x_412: bool;
    let x_400 = (i_2 < 10i);
    x_412 = x_400;
    if (x_400) { x_411 = (x_6.injectionSwitch.x < 2.0f); x_412 = x_411; }
    if (x_412) {} else { break; }
    param_7 = obj.numbers[i_2];
    let x_420 = search_i1_(&(param_7));
    m[(i_2 % 3i)][(x_420 & 1i)] += x_6.x_GLF_uniform_float_values[(i_2 >> bitcast<u32>(2i))].el;
    var x_430_1 = v;
    x_430_1.y = m[1i].x;
    let x_430 = x_430_1;
    v = vec4f(x_430.y, x_430.x, v.w, (v.z + f32(x_420)));
    count = ((count * 31u) + bitcast<u32>((-(param_7) ^ x_90[(i_2 & 1i)])));
    x_12.x_compute_data[(bitcast<i32>((x_50 * 10u)) + i_2)] = ((bitcast<i32>(count) + x_420) + i32(((v.x + v.z) * 64.0f + unnamed.gl_ClipDistance[0i])));
    continuing { i_2 = (i_2 + 1i); }
  }
  return;
}
@compute @workgroup_size(4i, 1i, 1i)
fn main(@builtin(global_invocation_id) gl_GlobalInvocationID_param: vec3u) {
  gl_GlobalInvocationID_1 = gl_GlobalInvocationID_param;
  main_1();
}
