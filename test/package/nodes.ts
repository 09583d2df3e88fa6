import { execFileSync, spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { resolve } from "node:path"

export const LATER_NODES = [22, 24].map((major) => ({ major, bin: resolve(`.cache/node${major}/bin`) }))

/** Each with the folders that put it first on PATH. npm 12 does not run on Node 20. */
export const NPMS = [10, 11, 12].map((major) => ({
  major,
  prefix: resolve(`.cache/npm${major}`),
  bins: [resolve(`.cache/npm${major}/node_modules/.bin`), ...(major < 12 ? [] : [LATER_NODES[1].bin])],
}))

/** Puts the releases of npm into .cache, from the registry, and the later releases of Node, from conda-forge. */
export default function installNodes() {
  for (const { major, prefix } of NPMS.filter(({ bins }) => !existsSync(`${bins[0]}/npm`))) {
    execFileSync("npm", ["install", "--ignore-scripts", "--prefix", prefix, `npm@${major}`], { stdio: "inherit" })
  }
  for (const { major, bin } of LATER_NODES.filter(({ bin }) => !existsSync(`${bin}/node`))) {
    const args = ["create", "-q", "-y", "-p", resolve(bin, ".."), "-c", "conda-forge", `nodejs=${major}`]
    if (spawnSync("micromamba", args, { stdio: "inherit" }).status === 0) continue
    const problem = `Could not install Node ${major} with micromamba.`
    if (process.env.CI) throw new Error(problem)
    console.warn(`${problem} The tests that need it are skipped.`)
  }
}
