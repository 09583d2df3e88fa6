// Bundles the library and the CLI into dist/. Each file in scripts/assets/ adds one prebuilt asset.
import { execFileSync } from "node:child_process"
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { build, bundledFiles } from "./bundle.mjs"
import { writeLicences } from "./licences.mjs"

const manifest = JSON.parse(readFileSync("package.json", "utf8"))

rmSync("dist", { recursive: true, force: true })
await build({
  entryPoints: { index: "src/index.ts", testing: "src/testing.ts", loop: "src/cli/main.ts" },
  outdir: "dist",
  bundle: true,
  splitting: true,
  // Node keeps all the source in memory, and parses it at each start. Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  define: { UNTILMET_VERSION: JSON.stringify(manifest.version) },
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as _requireFrom } from "node:module"; const require = _requireFrom(import.meta.url);',
  },
  logLevel: "warning",
})

if (existsSync("scripts/assets")) {
  await Promise.all(readdirSync("scripts/assets").map((name) => import(`./assets/${name}`)))
}
writeLicences(bundledFiles, "dist/THIRD-PARTY-LICENSES.txt")

if (!process.argv.includes("--no-types")) {
  const flags = ["-p", ".", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"]
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...flags], { stdio: "inherit" })
}
