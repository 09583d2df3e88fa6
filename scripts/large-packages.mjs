// Builds the large packages that few runs need into files of their own, which src/state/own-files.ts loads.
import { buildForNode, lazily } from "./bundle.mjs"

/** Modules that hand each other objects must share a file, or each would have its own copy of their classes. */
const FILES = {
  acp: ["@agentclientprotocol/sdk"],
  markdown: ["mdast-util-from-markdown", "mdast-util-gfm", "micromark-extension-gfm"],
  mcp: ["@modelcontextprotocol/server", "@modelcontextprotocol/server/stdio", "zod"],
  prices: ["@pydantic/genai-prices"],
  xml: ["fast-xml-parser"],
  yaml: ["yaml"],
  ...Object.fromEntries(
    ["cpp", "go", "java", "javascript", "python", "rust"].map((name) => [`grammar-${name}`, [`@lezer/${name}`]]),
  ),
}

/** Returns the esbuild plugin that sends their imports to those files. */
export async function buildLargePackages() {
  const fileOf = new Map()
  for (const [name, modules] of Object.entries(FILES)) {
    const members = lazily(Object.fromEntries(modules.map((module) => [module, module])))
    await buildForNode({
      stdin: { contents: `module.exports = { ${members} }`, resolveDir: "." },
      outfile: `dist/packages/${name}.cjs`,
      // As for an `import`. A package's CommonJS build is often larger, and may be missing.
      conditions: ["import", "module"],
      banner: { js: '"use strict";' },
    })
    for (const module of modules) fileOf.set(module, `packages/${name}.cjs`)
  }
  return {
    name: "large-packages",
    setup(bundle) {
      bundle.onResolve({ filter: /^[^.]/ }, ({ path }) => (fileOf.has(path) ? { path, namespace: "large" } : undefined))
      bundle.onLoad({ filter: /./, namespace: "large" }, ({ path }) => ({
        contents: `module.exports = require("./src/state/own-files.ts").loadPackage("${fileOf.get(path)}")["${path}"]()`,
        resolveDir: ".",
      }))
    },
  }
}
