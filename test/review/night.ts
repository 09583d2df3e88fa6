import { block, site } from "../compose/support.js"

export const HOSTILE = "<img src=x onerror=alert(1)> `id` $(touch owned) it's"
const item = (id, title, does, more = {}) => ({ id, title, description: `«${does}»`, ...more })
const TASKS = [
  item(1, "Add the parser", "touch 1; echo a >> parser.txt; echo Added it.; cat $BOX/cost"),
  item(2, HOSTILE, "echo 2 > mess.txt; echo '<b>Stuck</b>'"),
  item(3, "Use the result", "touch 3", { dependencies: [2] }),
  item(4, "Pick a colour", "grep -qE bl+ue $BOX/prompts && touch 4 || echo QUESTION: Which colour?"),
  item(5, "Write the notes", "touch 5; date +%N >> notes.txt"),
]

/** A backlog of which two items are met, one fails and holds up another, and one asks. Its worker comes by a flag. */
export async function night() {
  const p = site({
    "tasks.json": JSON.stringify(TASKS),
    "task.loop": block('loop "task"', "goal: {task.title}", 'done when "test -f {task.id}" passes', "limits: 1 round"),
    "main.loop": [
      block("git", 'work on a branch "night"', "commit each story"),
      block('flow "night"', block('for each task in "tasks.json"', 'run "task.loop"', "keep going", "tick them off")),
    ].join(""),
  })
  p.note("cost", '{"usd": 0.25}\n')
  const flags = `--agent 'command:sh ${p.box}/worker.sh' --usd 7`
  const run = await p.cli(["run", "main.loop", "--agent", `command:sh ${p.box}/worker.sh`, "--usd", "7"])
  return { p, run, flags }
}
