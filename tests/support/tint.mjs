// Answers each line of standard input, a WGSL source as a JSON string, with a JSON list of Tint's errors.
// usage: node tint.mjs PATH_OF_THE_WEBGPU_PACKAGE
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const dawn = await import(pathToFileURL(`${process.argv[2]}/index.js`));
// A global, because the device dies when its instance is collected.
globalThis.instance = dawn.create(["backend=null"]);
const adapter = await globalThis.instance.requestAdapter();
// Dawn lists this feature but refuses a request for it.
const requiredFeatures = [...adapter.features].filter((feature) => feature !== "atomic-vec2u-min-max");
const device = await adapter.requestDevice({ requiredFeatures });

for await (const line of createInterface({ input: process.stdin })) {
  device.pushErrorScope("validation");
  const info = await device.createShaderModule({ code: JSON.parse(line) }).getCompilationInfo();
  await device.popErrorScope();
  const errors = info.messages.filter(({ type }) => type === "error");
  const answer = errors.map((error) => `${error.lineNum}:${error.linePos}: ${error.message}`);
  // Dawn prints its warnings on standard output too.
  console.log(`\nERRORS ${JSON.stringify(answer)}`);
}
process.exit();
