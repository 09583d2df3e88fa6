// Writes test/stored/NAME.tar.gz from the current build: node test/stored/make.mjs NAME
// Add one whenever what is stored changes. Never replace one that has been released.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { inside, PROJECTS, readAll } from "./site.mjs"

const archive = `test/stored/${process.argv[2]}.tar.gz`
if (!process.argv[2] || existsSync(archive)) throw new Error("Give a name that no fixture has.")

const FIXED = 'done when "grep -q fixed state.txt" passes'
const block = (head, worker, ...lines) => [
  head,
  ...["goal: fix it", `run with the command "sh /mnt/bin/worker ${worker}"`, "permissions: bypass", ...lines].map(
    (line) => `  ${line}`,
  ),
]
const FILES = {
  "home/.keep": [],
  "bin/crontab": [
    "#!/bin/sh",
    'case "$1" in -l) cat /mnt/crontab 2> /dev/null || true;; -r) rm /mnt/crontab;; *) cat "$1" > /mnt/crontab;; esac',
  ],
  "bin/worker": [
    'echo "$1 $LOOP_ROUND" >> /mnt/calls',
    'case "$1 $LOOP_ROUND" in',
    '  "met 1") echo 7 > size.txt;;',
    '  "met 2") echo 8 > size.txt;;',
    '  "met 3") echo 1 > size.txt; echo fixed > state.txt;;',
    "  ruling*) echo true > test/check.sh;;",
    '  "killed 1") echo tried > state.txt;;',
    '  "killed 2") test -e /mnt/killed-once || { touch /mnt/killed-once; kill -9 $(cat /mnt/pid); exit; }; echo fixed > state.txt;;',
    "  first*) echo fixed > state.txt;;",
    "  second*) echo done > more.txt;;",
    '  "worktree 1") echo tried > state.txt;;',
    '  "worktree 2") echo fixed > state.txt;;',
    "  left*) touch left;;",
    '  "right 1") touch half;;',
    '  "right 2") touch right;;',
    "  task*) grep -o 'Make [a-z]*' | head -n 1 | cut -c 6- > /mnt/task; task=$(cat /mnt/task)",
    "    if [ $task = hard ] && [ ! -e /mnt/hint ]; then echo half > hard.txt; else echo made > $task.txt; fi;;",
    "  down*) exit 1;;",
    "  careless*) rm .env; echo fixed > state.txt;;",
    "esac",
    `echo "The note of round $LOOP_ROUND."; echo '{"usd":0.25}'`,
  ],
  "bin/judge": [
    "grep -q fixed state.txt && n=9 ok=true || n=4 ok=false",
    'echo "{\\"ok\\":$ok,\\"reason\\":\\"Scored.\\",\\"scores\\":{\\"Clear\\":$n,\\"Short\\":9},\\"usd\\":0.05}"',
  ],
  "met/card.md": ["- Clear", "- Short"],
  "met/size.txt": ["9"],
  "met/main.loop": block(
    'loop "met":',
    "met",
    FIXED,
    'done when "cat size.txt" reports at most 1',
    'done when every row of "card.md" scores 9 or more',
    'judged by the command "sh /mnt/bin/judge"',
    "keep the best",
  ),
  "ruling/test/check.sh": ["grep -q fixed state.txt"],
  "ruling/main.loop": block('loop "ruling":', "ruling", 'done when "sh test/check.sh" passes'),
  "killed/main.loop": block('loop "killed":', "killed", FIXED),
  "pipeline/main.loop": [
    'pipeline "both":',
    ...[
      ...block('stage "first":', "first", FIXED),
      ...block(
        'stage "second":',
        "second",
        'done when "test -e more.txt" passes',
        'done when a human confirms "it reads well"',
      ),
    ].map((line) => `  ${line}`),
  ],
  "home/.gitconfig": ["[user]", "name = Sample", "email = sample@example.com"],
  "worktree/main.loop": ['git: work in a worktree "fix"', ...block('loop "worktree":', "worktree", FIXED)],
  "parallel/main.loop": [
    'pipeline "sides":',
    ...[
      ...block('stage "first":', "first", FIXED, 'judged by the command "sh /mnt/bin/approve"'),
      "stages in parallel:",
      ...[
        ...block('stage "left":', "left", 'done when "test -e left" passes'),
        ...block('stage "right":', "right", 'done when "test -e half -a -e right" passes'),
      ].map((line) => `  ${line}`),
    ].map((line) => `  ${line}`),
  ],
  "backlog/TODO.md": ["- [ ] Make hard", "- [ ] Make easy"],
  "backlog/main.loop": [
    "git:",
    '  work on a branch "night"',
    "  commit each story",
    'flow "night":',
    '  for each task in "TODO.md":',
    '    run "loops/task.loop"',
    "    keep going",
    "    tick them off",
  ],
  "backlog/loops/task.loop": [
    'loop "task":',
    "  goal: {task.title}",
    '  run with the command "sh /mnt/bin/worker task"',
    "  permissions: bypass",
    '  done when "! grep -qs half hard.txt" passes',
    "  limits: 1 round",
  ],
  "saved/.gitignore": [".env"],
  "saved/.env": ["PORT=1"],
  "saved/main.loop": block('loop "saved":', 'down", or else the command "sh /mnt/bin/worker careless', FIXED),
  "bin/approve": [`echo '{"ok":true,"reason":"Fine."}'`],
  ...Object.fromEntries(PROJECTS.map((project) => [`${project}/state.txt`, ["broken"]])),
}
const COMMIT = "git init -q -b main && git add -A && git commit -qm Start"
const STEPS = [
  ["met", "loop run", 0],
  ["met", 'loop cron add "0 3 * * *" --until forever', 0],
  ["ruling", "loop run", 6],
  ["killed", "echo $$ > /mnt/pid; exec loop run", 137],
  ["killed", 'loop say "Mind the cache."', 0],
  ["pipeline", "loop run", 6],
  ["worktree", `${COMMIT} && loop run -n 1`, 7],
  ["parallel", "loop run -n 3", 7],
  ["backlog", `${COMMIT} && loop run`, 4],
  ["saved", `${COMMIT} && loop run`, 0],
]

const dir = mkdtempSync(join(tmpdir(), "fixture-"))
for (const [file, lines] of Object.entries(FILES)) {
  mkdirSync(dirname(join(dir, file)), { recursive: true })
  writeFileSync(join(dir, file), lines.map((line) => `${line}\n`).join(""), {
    mode: file.startsWith("bin/") ? 0o755 : 0o644,
  })
}
for (const [project, script, expected] of STEPS) {
  const { code, output } = inside(dir, project, script)
  if (code !== expected) throw new Error(`${script} in ${project} ended with ${code}:\n${output}`)
}
writeFileSync(join(dir, "expected.json"), JSON.stringify(readAll(dir), null, 2))
execFileSync("tar", ["--numeric-owner", "-czf", archive, "-C", dir, "."])
rmSync(dir, { recursive: true })
