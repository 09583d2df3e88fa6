// esbuild's `build`, noting what goes into each bundle, so that scripts/licences.mjs can credit it.
import { readFileSync, writeFileSync } from "node:fs"
import * as esbuild from "esbuild"

/** The source files that some bundle was built from. */
export const bundledFiles = new Set()

export async function build(options) {
  const { metafile } = await esbuild.build({ ...options, metafile: true })
  // One that is left with no bytes of its own may have had its functions inlined.
  for (const file of Object.keys(metafile.inputs)) bundledFiles.add(file)
}

/** A CommonJS bundle that Node runs. */
export async function buildForNode({ define, ...options }) {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"))
  await build({
    bundle: true,
    // Node keeps all the source in memory, and parses it at each start. Names stay, for stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    format: "cjs",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    define: { UNTILMET_VERSION: JSON.stringify(version), "import.meta.url": "bundleUrl", ...define },
    banner: { js: '"use strict"; const bundleUrl = require("node:url").pathToFileURL(__filename).href;' },
    logLevel: "warning",
    ...options,
  })
  writeFileSync(options.outfile, asAscii(readFileSync(options.outfile, "utf8")))
}

/** The source of an object's members: for each name, a function that loads its module. */
export function lazily(modules) {
  return Object.entries(modules)
    .map(([name, path]) => `"${name}": () => require("${path}")`)
    .join(", ")
}

/** esbuild escapes strings but not regular expressions, and one such character makes V8 hold two bytes for every other. */
function asAscii(code) {
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`
  return code.replace(/\\[ -~]|\\?([\u0080-\uffff])/g, (whole, char) => (char ? escaped(char) : whole))
}
