// Which of a package's scripts can serve as a check. One that rewrites files or snapshots would pass whatever the work
// did, and one that watches would never end.
import { join } from "node:path"
import { type SimpleCommand, simpleCommands } from "../process/shell-syntax.js"
import { listFolder } from "../state/files.js"
import { scriptOf, textOf } from "../workspace/project.js"

const FOR_CI = ["test:ci", "ci:test", "test-ci", "ci-test"]
const NARROWER = ["test:run", "test:once", "test:unit", "unit"]
const MANAGER = /^(npm|pnpm|yarn|bun)$/
const RUNS_SCRIPTS = /^(npm-run-all2?|run-[sp])$/
const REWRITES = /^--(write|fix|apply(-unsafe)?)$/
/** For these runners, the words that make them watch, or rewrite snapshots. To Mocha -u is another thing, as -w is to Jest. */
const UNFIT_WORDS: [runner: RegExp, word: RegExp][] = [
  [/\b(jest|vitest|ava|playwright|react-scripts|craco)\b/, /^(-u|--update(-?[sS]napshots?)?)$/],
  [
    /\b(jest|vitest|mocha|ava|tap|react-scripts|craco|ng test)\b| --test\b/,
    /^--(watch(All)?(=true)?|test-update-snapshots)$/,
  ],
  [/\b(vitest|mocha|ava|tap)\b/, /^-w$/],
  [/\bvitest (watch|dev)\b/, /^(watch|dev)$/],
]
const MAX_DEPTH = 5

/** The command for `manager` that runs the tests of the package in `dir` once, and changes nothing. */
export function testScriptCommand(dir: string, manager: string): string | undefined {
  const names = ["test", ...FOR_CI, ...runByWorkflows(dir), ...NARROWER].filter((name) => {
    const script = scriptOf(dir, name)
    return script?.trim() && !script.includes("no test specified")
  })
  // `bun test` is Bun's own runner, not the script.
  const run = (name: string): string => `${manager}${name === "test" && manager !== "bun" ? "" : " run"} ${name}`
  const fit = names.find((name) => stepsOf(dir, name).every((step) => mended(step) === step.written.join(" ")))
  if (fit || !names[0]) return fit && run(fit)
  const steps = stepsOf(dir, names[0])
  const kept = steps.flatMap((step) => {
    const variables = Object.entries(step.assignments).map(([name, value]) => `${name}='${value}' `)
    return mended(step) ? variables.join("") + mended(step) : []
  })
  const isPlain = steps.every(({ next, within }) => within === "line" && (next === "&&" || next === ";"))
  return isPlain && kept.length > 0 ? kept.join(" && ") : run(names[0])
}

/** The step as a check can run it. Empty for one whose job is to rewrite files. */
function mended({ words, written, assignments }: SimpleCommand): string {
  const line = words.join(" ")
  if (words.some((word) => REWRITES.test(word)) || /\bprettier\b.* -w\b|\b(dprint|deno) fmt(?!.* --check)/.test(line))
    return ""
  const isUnfit = (word = ""): boolean => UNFIT_WORDS.some(([runner, unfit]) => runner.test(line) && unfit.test(word))
  const kept = written.filter((_, n) => !isUnfit(words[n])).join(" ")
  if (/\b(react-scripts|craco) test\b/.test(line) && !assignments.CI && !/\bCI=|--watchAll=false/.test(line))
    return `${kept} --watchAll=false`
  return /\bng test\b/.test(line) && !/--(no-watch|watch[= ]false)/.test(line) ? `${kept} --watch=false` : kept
}

/** The programs that a script starts, with those of its `pre` and `post` scripts, and of the scripts that it runs. */
function stepsOf(dir: string, name: string, depth = 0): SimpleCommand[] {
  return [`pre${name}`, name, `post${name}`]
    .flatMap((each) => simpleCommands(scriptOf(dir, each) ?? ""))
    .flatMap((step) => {
      const [program = "", ...args] = step.words
      const named = args.filter((arg) => !/^(-s|--silent|run|run-script)$/.test(arg))
      const leadsOn = RUNS_SCRIPTS.test(program) || (MANAGER.test(program) && named.length === 1)
      const isKnown = leadsOn && depth < MAX_DEPTH && named.every((each) => scriptOf(dir, each))
      return isKnown ? named.flatMap((each) => stepsOf(dir, each, depth + 1)) : [step]
    })
}

function runByWorkflows(dir: string): string[] {
  const folder = join(dir, ".github", "workflows")
  const text = listFolder(folder)
    .map((name) => textOf(join(folder, name)))
    .join("\n")
  return [...text.matchAll(/\b(?:npm run|(?:pnpm|yarn|bun)(?: run)?) ([\w:-]*test[\w:-]*)/g)].map(
    ([, name = ""]) => name,
  )
}
