import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { block, site } from "../compose/support.js"

// Stands in for gh. It refuses a flag that gh's manual does not give the command, and keeps a pull request for each branch.
const GH = `#!/bin/sh
echo "$*" >> "$BOX/gh"
[ -f "$BOX/logged-out" ] && { echo "To get started with GitHub CLI, please run: gh auth login" >&2; exit 4; }
verb=$2; shift 2
[ "$verb" = -X ] && exec cp "\${4#body=@}" "$BOX/body"
while [ $# -gt 0 ]; do
  case "$verb $1" in
    "create --body-file") cp "$2" "$BOX/body"; cat "$2" >> "$BOX/bodies"; printf '\\f' >> "$BOX/bodies";;
    "create --head"|"list --head") branch=$2;;
    "create --base"|"create --title"|"list --state"|"list --json") ;;
    *) echo "unknown flag: $1" >&2; exit 1;;
  esac
  shift 2
done
number() { [ -f "$BOX/pr" ] && grep -nxF -- "$branch" "$BOX/pr" | cut -d: -f1; }
url=https://forge.test/team/app/pull/
case $verb in
  list) [ -n "$(number)" ] && own=',{"url":"'$url$(number)'","isCrossRepository":false}'; echo '[{"url":"fork","isCrossRepository":true}'$own']';;
  create) [ -n "$(number)" ] && exit 1; echo "$branch" >> "$BOX/pr"; echo $url$(number);;
esac
`

export const git = (...lines: string[]) => block("git", ...lines)

/** A project with a real bare repository as its origin, and the stand-in for gh on its PATH. */
export function repository(files: Record<string, string>, { trunk = "main" } = {}) {
  const p = site(files)
  const bare = join(p.box, "origin.git")
  p.git("branch", "-m", trunk)
  p.git("clone", "-q", "--bare", ".", bare)
  p.git("remote", "add", "origin", bare)
  p.git("fetch", "-q")
  mkdirSync(join(p.box, "bin"))
  writeFileSync(join(p.box, "bin/gh"), GH, { mode: 0o755 })
  Object.assign(p.env, { PATH: `${join(p.box, "bin")}:${process.env.PATH}` })
  return {
    ...p,
    origin: (...args: string[]) => execFileSync("git", args, { cwd: bare, encoding: "utf8" }).trimEnd(),
    hook: (name: string, script: string) => p.write(`.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755),
    /** The files of each commit since the first, oldest first. */
    commits: (ref = "HEAD") =>
      p
        .git("log", "--reverse", "--format=%x00", "--name-only", "--no-renames", ref)
        .split("\0")
        .slice(2)
        .map((names) => names.trim().split("\n").join()),
  }
}
