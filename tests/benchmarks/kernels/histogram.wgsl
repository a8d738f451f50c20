// Counts the luminance of packed pixels in 64 bins.
struct Settings { count: u32, stride: u32, gain: f32, unused: f32 }
@group(0) @binding(0) var<storage, read> pixels: array<u32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>, 64>;
@group(0) @binding(2) var<uniform> settings: Settings;
var<workgroup> local_bins: array<atomic<u32>, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3u) {
    for (var i = id.x; i < settings.count; i += 16384u) {
        let colour = unpack4x8unorm(pixels[i]).rgb;
        let luminance = dot(colour, vec3f(0.25, 0.5, 0.25)) * settings.gain;
        atomicAdd(&local_bins[u32(clamp(luminance * 64.0, 0.0, 63.0))], 1u);
    }
    workgroupBarrier();
    atomicAdd(&bins[lane], atomicLoad(&local_bins[lane]));
}
