import { cpSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { bytesOf, fieldsOf, inTree, isRepository, onDisk, realPath, runGit } from "../../api/host.js"
import { requireSuccess, runProgram } from "../backend.js"
import type { ScheduleEntry } from "../entries.js"

/** Fills `stage`/bundle with what the image needs: this very untilmet, and the tree at `top` as work.tar. */
export async function writeBundle(
  stage: string,
  entry: ScheduleEntry,
  top: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const bundle = join(stage, "bundle")
  const dist = dirname(entry.cli)
  cpSync(dist, join(bundle, "dist"), { recursive: true, filter: (path) => path !== join(dist, "types") })
  const { name, version, type, exports, dependencies } = JSON.parse(readFileSync(join(dist, "../package.json"), "utf8"))
  writeFileSync(join(bundle, "package.json"), JSON.stringify({ name, version, type, exports, dependencies }))

  const history = join(stage, "history")
  mkdirSync(history)
  const tracked = isRepository(top)
  if (tracked) await copyHistory(top, history)
  else await runGit(["init", "--quiet"], { cwd: history })
  const repository = tracked ? [] : [`--git-dir=${join(history, ".git")}`, `--work-tree=${top}`]
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules/"]
  const secrets = entry.envFile && inTree(top, realPath(entry.envFile))
  const files = fieldsOf(await runGit([...repository, ...listing], { cwd: top })).filter(
    (file) => file !== secrets && lstatSync(onDisk(top, file), { throwIfNoEntry: false }),
  )

  const archive = join(bundle, "work.tar")
  const tar = (cwd: string, args: string[], input?: Buffer): unknown =>
    requireSuccess(
      runProgram("tar", args, "Install tar.", { env: { ...env, COPYFILE_DISABLE: "1" }, cwd, input, timeout: 0 }),
      "tar",
    )
  tar(top, ["-cf", archive, "--null", "-T", "-"], bytesOf(files.map((file) => `./${file}\0`).join("")))
  if (tracked) tar(history, ["-rf", archive, ".git"])
}

/** The commits of the current branch, without the remotes, hooks and configuration, which can hold a credential. */
async function copyHistory(top: string, to: string): Promise<void> {
  await runGit(["clone", "--quiet", "--no-local", "--no-checkout", "--single-branch", "--template=", top, "."], {
    cwd: to,
  })
  await runGit(["config", "--remove-section", "remote.origin"], { cwd: to, answers: [128] })
  await runGit(["reset", "--quiet"], { cwd: to })
  for (const key of ["user.name", "user.email"]) {
    const value = `${await runGit(["config", key], { cwd: top, answers: [1] })}`.trim()
    if (value) await runGit(["config", key, value], { cwd: to })
  }
}
