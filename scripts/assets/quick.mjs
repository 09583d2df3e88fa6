// The installed command, and small bundles for `loop --help` and `loop status`. Node takes longer to parse the main
// bundle than these commands take to run.
import { chmodSync, readFileSync, writeFileSync } from "node:fs"
import { transform } from "esbuild"
import { buildForNode } from "../bundle.mjs"

/** Of the modules that are loaded on demand, those that each file needs. */
const NEEDS = { help: [], status: ["../commands/status.js", "./failure.js"] }

const only = (needed) => ({
  name: "only-what-is-needed",
  setup(bundle) {
    bundle.onResolve({ filter: /./ }, ({ kind, path }) => {
      if (kind === "dynamic-import" && !needed.includes(path)) return { external: true }
    })
    // Commander needs it only to start subcommands that are programs, and there are none.
    bundle.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) => {
      if (importer.includes("commander")) return { path, namespace: "unused" }
    })
    bundle.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }))
  },
})

for (const [name, needed] of Object.entries(NEEDS)) {
  const outfile = `dist/quick-${name}.cjs`
  await buildForNode({ entryPoints: ["src/cli/execute.ts"], outfile, minifyIdentifiers: true, plugins: [only(needed)] })
}

const bin = await transform(readFileSync("src/cli/bin.ts", "utf8"), { loader: "ts", target: "node20" })
writeFileSync("dist/loop.cjs", bin.code)
chmodSync("dist/loop.cjs", 0o755)
