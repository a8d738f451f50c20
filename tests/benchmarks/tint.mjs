// Times Tint's front end on the WGSL in standard input, or has Dawn print the SPIR-V of its compute entry point.
// usage: node tint.mjs PATH_OF_THE_WEBGPU_PACKAGE time RUNS
//        node tint.mjs PATH_OF_THE_WEBGPU_PACKAGE guarded|unguarded ENTRY_POINT
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [folder, mode, argument] = process.argv.slice(2);
const code = readFileSync(0, "utf8");

// Tint gets its range analysis, and must write its own guards even where the driver has some.
const enabled = ["dump_shaders", "enable_integer_range_analysis_in_robustness"];
const disabled = ["vulkan_use_buffer_robust_access_2", "vulkan_use_image_robust_access_2"];
if (mode === "unguarded") enabled.push("disable_robustness", "disable_polyfills_on_integer_div_and_mod");
const onVulkan = ["backend=vulkan", `enable-dawn-features=${enabled}`, `disable-dawn-features=${disabled}`];

const dawn = await import(pathToFileURL(`${folder}/index.js`));
// A global, because the device dies when its instance is collected.
globalThis.instance = dawn.create(mode === "time" ? ["backend=null"] : onVulkan);
const device = await (await globalThis.instance.requestAdapter()).requestDevice();

device.pushErrorScope("validation");
if (mode === "time") {
  const seconds = Array.from({ length: Number(argument) }, (_, run) => {
    // Dawn would answer from its cache for a text that it has seen.
    const unseen = `${code}// ${run}`;
    const start = performance.now();
    device.createShaderModule({ code: unseen });
    return (performance.now() - start) / 1000;
  });
  console.log(JSON.stringify(seconds));
} else {
  const module = device.createShaderModule({ code });
  device.createComputePipeline({ layout: "auto", compute: { module, entryPoint: argument } });
}
const error = await device.popErrorScope();
if (error) console.error(error.message);
process.exit(error ? 1 : 0);
