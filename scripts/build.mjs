// Bundles the library and the CLI into dist/. Each file in scripts/assets/ adds one prebuilt asset.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { buildForNode, bundledFiles, lazily } from "./bundle.mjs"
import { buildCommands } from "./commands.mjs"
import { buildLargePackages } from "./large-packages.mjs"
import { writeLicences } from "./licences.mjs"

const manifest = JSON.parse(readFileSync("package.json", "utf8"))
const ENTRIES = { index: "./src/index.ts", testing: "./src/testing.ts", command: "./src/cli/main.ts" }

rmSync("dist", { recursive: true, force: true })
const [largePackages] = await Promise.all([
  buildLargePackages(),
  ...readdirSync("scripts/assets").map((name) => import(`./assets/${name}`)),
])

const shared = {
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  define: { UNTILMET_FILES: JSON.stringify(hashesIn(["audit", "packages", "web"])) },
  plugins: [largePackages],
}
await buildCommands(shared)
// One file, read once, so that nothing a worker writes to the install later is run. Node also loads it quicker than chunks.
const stdin = { contents: `module.exports = { ${lazily(ENTRIES)} }`, resolveDir: "." }
await buildForNode({ ...shared, stdin, outfile: "dist/main.cjs" })
const main = createRequire(import.meta.url)("../dist/main.cjs")
for (const name of ["index", "testing"]) {
  const names = Object.keys(main[name]()).join(", ")
  writeFileSync(
    `dist/${name}.js`,
    `import { createRequire } from "node:module"
export const { ${names} } = createRequire(import.meta.url)("./main.cjs").${name}()
`,
  )
}

writeLicences(bundledFiles, "dist/THIRD-PARTY-LICENSES.txt")

if (!process.argv.includes("--no-types")) {
  const flags = ["-p", ".", "--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"]
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", ...flags], { stdio: "inherit" })
}

/** For src/state/own-files.ts: the hash of each script and style sheet in these folders of dist/. */
function hashesIn(folders) {
  const paths = folders.flatMap((folder) =>
    readdirSync(`dist/${folder}`, { recursive: true }).map((name) => `${folder}/${name.replaceAll("\\", "/")}`),
  )
  const hashOf = (path) =>
    createHash("sha256")
      .update(readFileSync(`dist/${path}`))
      .digest("hex")
  return Object.fromEntries(paths.filter((path) => /\.(c?js|css)$/.test(path)).map((path) => [path, hashOf(path)]))
}
