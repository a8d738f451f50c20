// A game engine's forward pass, after its preprocessor has joined the modules and mangled their names.
struct DirectionalCascadeX_mod_XMVXGO2LOMU { clip_from_world: mat4x4<f32>, texel_size: f32, far_bound: f32 }
struct DirectionalLightX_mod_XMVXGO2LOMU {
    cascades: array<DirectionalCascadeX_mod_XMVXGO2LOMU, 4>,
    color: vec4<f32>,
    direction_to_light: vec3<f32>,
    flags: u32,
    shadow_depth_bias: f32,
    num_cascades: u32,
    depth_texture_base_index: u32,
}
struct Lights {
    directional_lights: array<DirectionalLightX_mod_XMVXGO2LOMU, 10>,
    ambient_color: vec4<f32>,
    cluster_dimensions: vec4<u32>,
    cluster_factors: vec4<f32>,
    n_directional_lights: u32,
}
struct PointLight { color_inverse_square_range: vec4<f32>, position_radius: vec4<f32>, flags: u32, spot_tan_angle: f32 }
struct PointLights { data: array<PointLight, 64> }
struct ClusterIndexLists { data: array<vec4<u32>, 64> }
struct View { clip_from_world: mat4x4<f32>, view_from_world: mat4x4<f32>, world_position: vec3<f32>, exposure: f32, viewport: vec4<f32>, frustum: array<vec4<f32>, 6> }
struct Mesh { world_from_local: mat3x4<f32>, local_from_world_transpose_a: mat2x4<f32>, local_from_world_transpose_b: f32, flags: u32 }
struct SkinnedMesh { data: array<mat4x4<f32>, 256> }
struct Material { base_color: vec4<f32>, emissive: vec4<f32>, uv_transform: mat3x3<f32>, roughness: f32, metallic: f32, reflectance: f32, flags: u32, alpha_cutoff: f32 }
struct Surface { material: Material, occlusion: vec3<f32>, frag_coord: vec4<f32>, world_position: vec4<f32>, N: vec3<f32>, V: vec3<f32>, is_orthographic: bool, flags: u32 }
struct Layer { N: vec3<f32>, R: vec3<f32>, NdotV: f32, roughness: f32 }
struct LightingInput { layers: array<Layer, 2>, P: vec3<f32>, V: vec3<f32>, diffuse_color: vec3<f32>, F0_: vec3<f32> }
struct Vertex {
    @builtin(instance_index) instance_index: u32,
    @builtin(vertex_index) index: u32,
}
struct VertexOutput {
    @builtin(position) position: vec4<f32>,
    @location(0) world_position: vec4<f32>,
    @location(1) world_normal: vec3<f32>,
    @location(2) uv: vec2<f32>,
    @location(6) @interpolate(flat) instance_index: u32,
}
struct FragmentOutput { @location(0) color: vec4<f32> }

const PI: f32 = 3.141592653589793;
const ALPHA_MODE_BITS: u32 = 3758096384u;
const ALPHA_MODE_MASK: u32 = 536870912u;
const POISSON = array(vec2(-0.75, 0.25), vec2(0.25, 0.75), vec2(0.75, -0.25), vec2(-0.25, -0.75));

@group(0) @binding(0) var<uniform> view: View;
@group(0) @binding(1) var<uniform> lights: Lights;
@group(0) @binding(2) var shadow_textures: texture_depth_2d_array;
@group(0) @binding(3) var shadow_sampler: sampler_comparison;
@group(0) @binding(4) var<uniform> point_lights: PointLights;
@group(0) @binding(5) var<uniform> cluster_index_lists: ClusterIndexLists;
@group(1) @binding(0) var<storage> mesh: array<Mesh>;
@group(1) @binding(1) var<uniform> joint_matrices: SkinnedMesh;
@group(2) @binding(0) var<uniform> material: Material;
@group(2) @binding(1) var base_color_texture: texture_2d<f32>;
@group(2) @binding(2) var base_color_sampler: sampler;
@group(2) @binding(3) var environment: texture_cube<f32>;

fn affine3_to_squareX_mod_XMVXGO2LOMU5DU3LBORUHG(affine: mat3x4<f32>) -> mat4x4<f32> {
    return transpose(mat4x4<f32>(affine[0], affine[1], affine[2], vec4<f32>(0.0, 0.0, 0.0, 1.0)));
}
fn unpack_mat3(a: mat2x4<f32>, b: f32) -> mat3x3<f32> {
    return mat3x3<f32>(a[0].xyz, vec3<f32>(a[0].w, a[1].xy), vec3<f32>(a[1].zw, b));
}
fn skin_model(indexes: vec4<u32>, weights: vec4<f32>) -> mat4x4<f32> {
    return weights.x * joint_matrices.data[indexes.x] + weights.y * joint_matrices.data[indexes.y]
        + weights.z * joint_matrices.data[indexes.z] + weights.w * joint_matrices.data[indexes.w];
}
fn inverse_transpose_3x3m(in: mat3x3<f32>) -> mat3x3<f32> {
    let x = cross(in[1], in[2]);
    let y = cross(in[2], in[0]);
    let z = cross(in[0], in[1]);
    let det = dot(in[2], z);
    return mat3x3<f32>(x / det, y / det, z / det);
}

@vertex
fn vertex(vertex: Vertex) -> VertexOutput {
    var out: VertexOutput;
    let corner = vec2(f32((vertex.index << 1u) & 2u), f32(vertex.index & 2u));
    let skin = skin_model(vec4(vertex.index, 1u, 2u, 200u), vec4(0.5, 0.25, 0.125, 0.125));
    var world_from_local = affine3_to_squareX_mod_XMVXGO2LOMU5DU3LBORUHG(mesh[vertex.instance_index].world_from_local) * skin;
    let normals = unpack_mat3(mesh[vertex.instance_index].local_from_world_transpose_a, mesh[vertex.instance_index].local_from_world_transpose_b);
    out.world_normal = normalize(inverse_transpose_3x3m(normals) * vec3(corner, 1.0));
    out.world_position = world_from_local * vec4(corner, 0.0, 1.0) * 0.125;
    out.position = vec4(corner * 2.0 - 1.0, 0.5, 1.0);
    out.uv = corner;
    out.instance_index = vertex.instance_index;
    return out;
}

fn D_GGX(roughness: f32, NdotH: f32, h: vec3<f32>) -> f32 {
    let a = NdotH * roughness;
    let k = roughness / (1.0 - NdotH * NdotH + a * a);
    return k * k * (1.0 / PI);
}
fn F_Schlick_vec(f0: vec3<f32>, f90: f32, VdotH: f32) -> vec3<f32> { return f0 + (f90 - f0) * pow(1.0 - VdotH, 5.0); }
fn specular(input: ptr<function, LightingInput>, layer: u32, L: vec3<f32>) -> vec3<f32> {
    let H = normalize(L + (*input).V);
    let NdotH = saturate(dot((*input).layers[layer].N, H));
    let f90 = saturate(dot((*input).F0_, vec3<f32>(50.0 * 0.33)));
    return D_GGX((*input).layers[layer].roughness, NdotH, H) * F_Schlick_vec((*input).F0_, f90, min(saturate(dot(L, H)), 0.99));
}
fn point_light(light_id: u32, input: ptr<function, LightingInput>) -> vec3<f32> {
    let light = &point_lights.data[light_id];
    let light_to_frag = (*light).position_radius.xyz - (*input).P;
    let distance_square = dot(light_to_frag, light_to_frag);
    let factor = distance_square * (*light).color_inverse_square_range.w * 0.1;
    let smooth_factor = saturate(1.0 - factor * factor);
    let L = normalize(light_to_frag);
    return ((*input).diffuse_color + specular(input, light_id & 1u, L)) * (*light).color_inverse_square_range.rgb * smooth_factor / max(distance_square, 0.25);
}
fn cascade_index(light_id: u32, view_z: f32) -> u32 {
    let light = &lights.directional_lights[light_id];
    for (var i: u32 = 0u; i < (*light).num_cascades % 5u; i = i + 1u) {
        if (-view_z < (*light).cascades[i].far_bound) { return i; }
    }
    return 3u;
}
fn directional_shadow(light_id: u32, position: vec4<f32>, normal: vec3<f32>, view_z: f32) -> f32 {
    let light = lights.directional_lights[light_id];
    let index = cascade_index(light_id, view_z);
    let cascade = light.cascades[index];
    let clip = cascade.clip_from_world * vec4<f32>(position.xyz + normal * cascade.texel_size, position.w);
    if (clip.w <= 0.0) { return 1.0; }
    let ndc = clip.xyz / clip.w;
    if (any(ndc.xy < vec2<f32>(-4.0)) || ndc.z < 0.0 || any(ndc > vec3<f32>(4.0))) { return 1.0; }
    let texel = 1.0 / vec2<f32>(textureDimensions(shadow_textures));
    var sum = 0.0;
    for (var i = 0; i < 4; i++) {
        sum += textureSampleCompareLevel(shadow_textures, shadow_sampler, ndc.xy * vec2(0.5, -0.5) + 0.5 + POISSON[i] * texel, i32(index & 1u), ndc.z * 0.5);
    }
    return sum * 0.25;
}
fn light_id(index: u32) -> u32 {
    let indices = cluster_index_lists.data[index >> 4u][(index >> 2u) & 3u];
    return (indices >> (8u * (index & 3u))) & 63u;
}
fn surface_new() -> Surface {
    var surface: Surface;
    surface.occlusion = vec3(1.0);
    surface.N = vec3(0.0, 0.0, 1.0);
    surface.is_orthographic = false;
    return surface;
}
fn alpha_discard(material: Material, output_color: vec4<f32>) -> vec4<f32> {
    var color = output_color;
    if (material.flags & ALPHA_MODE_BITS) == ALPHA_MODE_MASK {
        if color.a >= material.alpha_cutoff * 0.25 { color.a = 1.0; } else { discard; }
    }
    return color;
}
fn sample(t: texture_2d<f32>, s: sampler, uv: vec2<f32>) -> vec4<f32> { return textureSampleBias(t, s, uv, 0.0); }

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> FragmentOutput {
    var surface = surface_new();
    surface.material = material;
    surface.flags = mesh[in.instance_index].flags;
    surface.is_orthographic = view.clip_from_world[3].w == 1.0;
    surface.N = normalize((f32(is_front) * 2.0 - 1.0) * in.world_normal);
    surface.V = select(normalize(view.world_position.xyz - in.world_position.xyz), view.clip_from_world[2].xyz, surface.is_orthographic);
    let uv = (material.uv_transform * vec3(in.uv, 1.0)).xy;
    if ((material.flags & 0x20000000u) != 0u) { surface.material.base_color *= sample(base_color_texture, base_color_sampler, uv); }
    surface.material.base_color = alpha_discard(surface.material, surface.material.base_color);
    var input: LightingInput;
    for (var layer = 0u; layer < 2u; layer += 1u) {
        input.layers[layer].N = surface.N;
        input.layers[layer].R = reflect(-surface.V, surface.N);
        input.layers[layer].NdotV = max(dot(surface.N, surface.V), 0.0001);
        input.layers[layer].roughness = clamp(surface.material.roughness + f32(layer) * 0.1, 0.3, 1.0);
    }
    input.P = in.world_position.xyz;
    input.V = surface.V;
    input.diffuse_color = surface.material.base_color.rgb * (1.0 - surface.material.metallic);
    input.F0_ = mix(vec3(0.16 * material.reflectance), surface.material.base_color.rgb, material.metallic);
    let view_z = dot(vec4(view.view_from_world[0].z, view.view_from_world[1].z, view.view_from_world[2].z, view.view_from_world[3].z), in.world_position);
    let xy = vec2<u32>(floor((in.position.xy - view.viewport.xy) * lights.cluster_factors.xy + 2.0));
    let offset = min((xy.y * lights.cluster_dimensions.x + xy.x) % 900u, 899u);
    var direct_light = vec3<f32>(0.0);
    for (var i: u32 = offset; i < offset + 3u; i = i + 1u) { direct_light += point_light(light_id(i), &input); }
    let n_directional_lights = lights.n_directional_lights % 7u + 1u;
    for (var i: u32 = 0u; i < n_directional_lights; i = i + 1u) {
        let light = &lights.directional_lights[i];
        if ((*light).flags % 3u == 0u) { continue; }
        let shadow = directional_shadow(i, in.world_position, surface.N, view_z);
        direct_light += specular(&input, 0u, normalize((*light).direction_to_light)) * (*light).color.rgb * shadow;
    }
    let level = surface.material.roughness * f32(textureNumLevels(environment) - 1u);
    direct_light += textureSampleLevel(environment, base_color_sampler, input.layers[0].R, level).rgb * lights.ambient_color.rgb;
    var out: FragmentOutput;
    out.color = vec4(direct_light * view.exposure + fwidth(uv.x), surface.material.base_color.a);
    return out;
}
