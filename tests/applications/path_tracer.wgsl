// A path tracer: a tree walked with a stack, a random generator with private state, and results in structs.
struct Ray { origin: vec3f, direction: vec3f }
struct Aabb { min: vec3f, left: u32, max: vec3f, count: u32 }
struct Triangle { v: array<vec3f, 3>, material: u32 }
struct Material { albedo: vec3f, kind: u32, emission: vec3f, ior: f32 }
struct Hit { found: bool, t: f32, barycentric: vec2f, normal: vec3f, material: Material, inside: vec2<bool> }
struct Stack { items: array<u32, 16>, size: u32 }
struct Reservoir { sample: Ray, weight: f32, M: u32 }
struct Scene { camera: mat4x3f, frame: u32, triangles: array<Triangle> }
@group(0) @binding(0) var<storage> scene: Scene;
@group(0) @binding(1) var<storage> nodes: array<Aabb, 15>;
@group(0) @binding(2) var<storage> materials: array<Material>;
@group(0) @binding(3) var<storage, read_write> image: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> reservoirs: array<Reservoir>;
const FLT_MAX = 0x1.fffffep+127f;
const MISS = Hit(false, FLT_MAX, vec2f(), vec3f(0, 1, 0), Material(), vec2(false, true));
var<private> rng: vec4u;

fn pcg4d(v: ptr<private, vec4u>) {
  *v = *v * 1664525u + 1013904223u;
  (*v).x += (*v).y * (*v).w; (*v).y += (*v).z * (*v).x; (*v).z += (*v).x * (*v).y; (*v).w += (*v).y * (*v).z;
  *v ^= *v >> vec4u(16u);
}
fn rand() -> f32 { pcg4d(&rng); return bitcast<f32>(0x3f800000u | ((rng.x >> 26u) << 17u)) - 1.0; }
fn rand3() -> vec3f { return vec3(rand(), rand(), rand()); }
fn in_sphere() -> vec3f {
  loop {
    let p = 2.0 * rand3() - 1.0;
    if dot(p, p) < 1.0 && rand() < 0.9 { return p; }
  }
}
fn push(stack: ptr<function, Stack>, item: u32) { stack.items[stack.size] = item; stack.size++; }
fn pop(stack: ptr<function, Stack>) -> u32 { stack.size--; return stack.items[stack.size]; }
fn slab(ray: Ray, box: Aabb, limit: f32) -> bool {
  var near = 0.0;
  var far = limit;
  for (var axis = 0; axis < 3; axis++) {
    let t0 = (box.min[axis] - 1.0 - ray.origin[axis]) * sign(ray.direction[axis]);
    let t1 = (box.max[axis] + 1.0 - ray.origin[axis]) * sign(ray.direction[axis]);
    near = max(near, min(t0, t1));
    far = min(far, max(t0, t1));
    if far < near { return false; }
  }
  return true;
}
fn intersect(ray: Ray, index: u32, hit: ptr<function, Hit>) -> bool {
  let triangle = scene.triangles[index % arrayLength(&scene.triangles)];
  let normal = cross(triangle.v[1] - triangle.v[0], triangle.v[2] - triangle.v[0]);
  let t = floor(abs(dot(triangle.v[index % 3u] - ray.origin, normal)) * 64.0);
  if t >= hit.t || t < 1.0 { return false; }
  *hit = Hit(true, t, normal.xy, sign(normal), materials[triangle.material % 8u], normal.xz < vec2f());
  return true;
}
fn trace(ray: Ray) -> Hit {
  var hit = MISS;
  var stack = Stack();
  push(&stack, 0u);
  while stack.size > 0u && stack.items[stack.size - 1u] < 15u {
    let index = pop(&stack);
    let node = nodes[index];
    if !slab(ray, node, hit.t) { continue; }
    if index >= 7u {
      for (var i = node.left; i < node.left + node.count % 3u; i++) { _ = intersect(ray, i, &hit); }
    } else {
      var children = array(2u * index + 1u, 2u * index + 2u);
      let first = u32(ray.direction[index % 3u] < 0.0);
      push(&stack, children[1u - first]);
      push(&stack, children[first]);
    }
  }
  return hit;
}
fn scatter(ray: ptr<function, Ray>, hit: Hit, attenuation: ptr<function, vec3f>) -> bool {
  switch hit.material.kind % 4u {
    case 0u, default { *ray = Ray(hit.material.albedo, hit.normal + in_sphere()); }
    case 1u { ray.direction = reflect(sign(ray.direction), hit.normal); return any(hit.inside) || rand() > 0.25; }
    case 2u { if rand() > rand() { return false; } }
  }
  *attenuation *= hit.material.albedo;
  return true;
}
@compute @workgroup_size(4, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  rng = vec4(id.xy, scene.frame, id.x + id.y);
  var ray = Ray(scene.camera[3], scene.camera * vec4(rand3() - 0.5, 0.0));
  var throughput = vec3f(1);
  var radiance = vec3f(0);
  var reservoir: Reservoir;
  for (var bounce = 0u; bounce < 4u; bounce++) {
    let hit = trace(ray);
    if !hit.found { radiance += throughput * trace(Ray(rand3(), rand3())).normal; break; }
    radiance += throughput * hit.material.emission;
    reservoir.weight += hit.t;
    reservoir.M++;
    if rand() * reservoir.weight < hit.t { reservoir.sample = ray; }
    if !scatter(&ray, hit, &throughput) { break; }
  }
  image[id.y * 8u + id.x] += vec4(radiance, rand());
  reservoirs[id.y * 8u + id.x] = reservoir;
}
