// The installed command, and small bundles for the commands that need little of the main one. To parse that takes
// longer than `--help` and `status` take to run, and more memory than the dashboard needs.
import { chmodSync, readFileSync, writeFileSync } from "node:fs"
import { transform } from "esbuild"
import { buildForNode } from "./bundle.mjs"

/** Each command, with the file that starts it. Only one that runs for long needs V8's settings. */
const SMALL = { help: "execute", status: "execute", ui: "main" }

/** `shared` has the options of the main bundle. */
export async function buildCommands(shared) {
  for (const [name, start] of Object.entries(SMALL)) {
    await buildForNode({
      ...shared,
      entryPoints: [`src/cli/${start}.ts`],
      outfile: `dist/quick-${name}.cjs`,
      minifyIdentifiers: true,
      plugins: [only(name), ...shared.plugins],
    })
  }
  const bin = await transform(readFileSync("src/cli/bin.ts", "utf8"), { loader: "ts", target: "node20" })
  writeFileSync("dist/loop.cjs", bin.code)
  chmodSync("dist/loop.cjs", 0o755)
}

function only(command) {
  return {
    name: "only-one-command",
    setup(bundle) {
      bundle.onResolve({ filter: /./ }, ({ kind, path }) => {
        const isOthers = command === "help" || (path.includes("/commands/") && path !== `../commands/${command}.js`)
        if (kind === "dynamic-import" && isOthers) return { external: true }
      })
      // Commander needs it only to start subcommands that are programs, and there are none.
      bundle.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) => {
        if (importer.includes("commander")) return { path, namespace: "unused" }
      })
      bundle.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "" }))
    },
  }
}
