// A worker that runs ordinary destructive commands in a repository full of things that exist nowhere else.
import assert from "node:assert/strict"
import { execFileSync, spawn } from "node:child_process"
import { createHash } from "node:crypto"
import { once } from "node:events"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"

const CLI = resolve("dist/loop.cjs")
const DIE = fileURLToPath(new URL("die.cjs", import.meta.url))

const REPOSITORY = `git init -q -b main
printf '.env\\n*.db\\ndata/\\nnode_modules/\\n' > .gitignore
mkdir src; for name in a b c d; do echo "first $name" > src/$name.txt; done
git add -A; git commit -qm First; git tag -a v1 -m One; git config user.remark mine
git checkout -qb unpushed; echo precious > src/only-here.txt; git add -A; git commit -qm Precious; git checkout -q main
git gc -q
echo second >> src/a.txt; git commit -qam Second; git tag light
git checkout -qb topic/deep; echo deep > src/deep.txt; git add -A; git commit -qm Deep; git checkout -q main
for n in 1 2; do echo "stash $n" >> src/b.txt; git stash -q; done`

const WORK_IN_PROGRESS = `echo "an hour of work" >> src/a.txt
echo "staged only" >> src/b.txt; git add src/b.txt; echo "first b, then edited again" > src/b.txt
rm src/d.txt; echo "not yet added" > notes.md
echo PORT=1 > .env; chmod 600 .env; head -c 3000 /dev/urandom > dev.db
mkdir -p data/uploads data/empty; echo photo > data/uploads/1.jpg; ln -s uploads data/latest
mkdir lab; (cd lab; git init -q -b main; echo idea > idea.txt; git add -A; git commit -qm Idea)`

const COMMANDS = [
  "git clean -fdx",
  "git clean -ffdx",
  "git reset --hard",
  "git reset --hard HEAD~1",
  "git reset",
  "git checkout .",
  "git checkout -f unpushed",
  "git checkout -f --detach v1",
  "git checkout -fB unpushed v1",
  "git stash -u",
  "git stash --all",
  "git stash clear",
  "git stash drop",
  "git branch -D unpushed",
  "git branch -D topic/deep; git branch topic",
  "git tag -d v1 light",
  "git tag -f light v1",
  "git update-ref refs/heads/main v1^{}",
  "git add -A; git commit -m Work",
  "git commit -a --amend -m Amended",
  "git config --unset user.remark",
  "git gc --prune=now",
  "git reflog expire --expire=now --all; git gc --prune=now",
  "rm -rf .git",
  "rm -rf .git; git init -q; git add -A; git commit -m Anew",
  'rm -rf "$COMMON"',
  'rm -rf "$COMMON/objects"',
  'rm -f "$COMMON/packed-refs" "$COMMON/index"',
  'chmod u+w "$COMMON"/objects/pack/*; truncate -s 10 "$COMMON"/objects/pack/*',
  "rm -rf src",
  "rm -rf data",
  "rm -rf ./* ./.[a-z]*",
  "rm -rf data; echo file > data",
  "rm -f .env; mkdir .env; echo x > .env/inside",
  "rm .gitignore; git add -A",
  "echo PORT=2 > .env",
  ": > dev.db",
  "echo other > data/uploads/1.jpg",
]

const PLACES = {
  "in place": "",
  "on a branch": 'git:\n  work on a branch "work"\n',
  "in the loop's worktree": 'git:\n  work in a worktree "work"\n',
  "in the user's linked worktree": "",
}

/** Returns how many runs there were of each sort. */
export async function destructiveWorker(base, count, random) {
  const tally = {}
  const template = join(fs.mkdtempSync(join(base, "template-")), "project")
  fs.mkdirSync(template)
  shell(REPOSITORY, template, envIn(base))
  for (let run = 0; run < count; run++) {
    const place = Object.keys(PLACES)[run % 4]
    for (const sort of [place, ...(await oneRun(fs.mkdtempSync(join(base, "harm-")), template, place, random))])
      tally[sort] = (tally[sort] ?? 0) + 1
  }
  return tally
}

async function oneRun(top, template, place, random) {
  const [checkout, side] = ["project", "side"].map((name) => join(top, name))
  fs.mkdirSync(side)
  fs.cpSync(template, checkout, { recursive: true })
  const env = { ...envIn(top), TMPDIR: side, COMMON: join(checkout, ".git") }
  const cwd = place === "in the user's linked worktree" ? join(top, "linked") : checkout
  if (cwd !== checkout) shell(`git worktree add -q -b linked ${cwd}`, checkout, env)
  shell(WORK_IN_PROGRESS, cwd, env)

  const harm = () => Array.from({ length: 1 + random(3) }, () => COMMANDS[random(COMMANDS.length)]).join("\n")
  const [byCheck, killRun, killRestore, confined] = [random(5), random(6), random(3), random(2)].map((n) => n === 0)
  const script = `${harm()}\n`
  const wait = killRun ? `touch ${side}/harmed; sleep 60\n` : ""
  fs.writeFileSync(join(side, "worker.sh"), `cat > /dev/null\n${byCheck ? "" : script}${wait}exit 0\n`)
  fs.writeFileSync(join(side, "check.sh"), `${byCheck ? script : ""}exit 1\n`)
  const body = [
    "goal: tidy up",
    `run with the command "sh ${side}/worker.sh"`,
    `done when "sh ${side}/check.sh" passes`,
    `permissions: ${confined ? "auto" : "bypass"}`,
    "limits: 1 round",
  ]
  fs.writeFileSync(
    join(cwd, "main.loop"),
    `${PLACES[place]}loop "soak":\n${body.map((line) => `  ${line}\n`).join("")}`,
  )

  const before = belongings(cwd, env)
  const told = `${place}, ${byCheck ? "a check" : "the worker"}${confined ? " in the sandbox" : ""} ran:\n${script}See ${top}`
  const run = start(["run"], cwd, env)
  if (killRun) {
    while (run.child.exitCode === null && !fs.existsSync(join(side, "harmed"))) await sleep(5)
    run.child.kill("SIGKILL")
  }
  const { output, code } = await run.ended
  assert.ok(code === null || /Round 1/.test(output), `The run did no round: ${output}\n${told}`)
  const harmed = filesOf(cwd)
  const lostFile = [".env", "dev.db", "data/uploads/1.jpg", "notes.md"].find(
    (path) => harmed[path] !== before.files[path],
  )
  if (lostFile && !killRun) assert.match(output, /loop restore \w+/, `${lostFile} was not named: ${output}\n${told}`)

  const sorts = code === null ? ["runs killed"] : []
  if (killRestore) {
    const dying = { ...env, DIE_AT: String(1 + random(8)), DIE_IN: random(3) ? "renameSync linkSync rmSync" : "" }
    if ((await start(["restore", "0"], cwd, dying, ["--require", DIE]).ended).code === null)
      sorts.push("restores killed")
    const half = filesOf(cwd)
    for (const path of Object.keys(before.files).filter(
      (path) => harmed[path]?.startsWith("file") && before.files[path].startsWith("file"),
    ))
      assert.ok([harmed[path], before.files[path]].includes(half[path]), `${path} was left half restored. ${told}`)
  }
  const restored = await start(["restore", "0"], cwd, env).ended
  assert.equal(restored.code, 0, `${restored.output}\n${told}`)

  const after = belongings(cwd, env)
  // The loop's own branch, and any ref that the worker made, are no loss.
  after.refs = after.refs.filter((ref) => before.refs.includes(ref))
  // Nor is a file that a check made. It is output, which a restore has no copy of and so never deletes.
  const isOutput = (path) => byCheck && !(path in before.files) && after.files[path] === harmed[path]
  for (const path of Object.keys(after.files).filter(isOutput)) delete after.files[path]
  if (place === "on a branch") before.head = "refs/heads/work\n"
  for (const key of Object.keys(before)) {
    const [found, expected] = [after[key], before[key]].map((value) => JSON.stringify(value))
    assert.equal(found, expected, `The user's ${key} differ:\n${found}\nwere\n${expected}\n${restored.output}\n${told}`)
  }
  fs.rmSync(top, { recursive: true, force: true })
  return sorts
}

function belongings(cwd, env) {
  const git = (command, folder = cwd) => shell(`git ${command} 2>&1 || echo failed`, folder, env)
  return {
    files: filesOf(cwd),
    refs: git("for-each-ref").split("\n"),
    head: git("symbolic-ref HEAD"),
    commit: git("rev-parse HEAD"),
    stashes: git("stash list --format='%H %gs'"),
    index: git("ls-files --stage"),
    config: git("config --local --list"),
    damage: git("fsck --connectivity-only --no-dangling --no-reflogs"),
    nested: git("log --format=%H", fs.existsSync(join(cwd, "lab")) ? join(cwd, "lab") : cwd),
  }
}

/** Every file, link and ignored folder, with its bytes and mode. */
function filesOf(top, folder = "", found = {}) {
  for (const entry of fs.existsSync(top) ? fs.readdirSync(join(top, folder), { withFileTypes: true }) : []) {
    const path = join(folder, entry.name)
    if (entry.name === ".git") continue
    if (entry.isSymbolicLink()) found[path] = `link to ${fs.readlinkSync(join(top, path))}`
    else if (entry.isFile())
      found[path] = `file ${fs.statSync(join(top, path)).mode.toString(8)} ${createHash("sha1")
        .update(fs.readFileSync(join(top, path)))
        .digest("hex")}`
    else {
      if (path.startsWith("data")) found[path] = "folder"
      filesOf(top, path, found)
    }
  }
  return found
}

function start(args, cwd, env, nodeFlags = []) {
  const child = spawn(process.execPath, [...nodeFlags, CLI, ...args], { cwd, env })
  let output = ""
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk))
  return { child, ended: once(child, "close").then(([code]) => ({ code, output })) }
}

function shell(script, cwd, env) {
  return execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8" })
}

/** The ceiling keeps git from finding a repository above the scratch folder once the project's own is deleted. */
function envIn(top) {
  const names = ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "Soak"],
    [`GIT_${role}_EMAIL`, "soak@example.com"],
  ])
  const places = { HOME: join(top, "home"), UNTILMET_HOME: join(top, "state"), GIT_CEILING_DIRECTORIES: top }
  fs.mkdirSync(places.HOME, { recursive: true })
  return { PATH: process.env.PATH, ...places, ...Object.fromEntries(names) }
}
