// Which of a compiler's words change what a test finds, as against how the product is built.
import type { Trees } from "../ecosystem.js"
import { C_FILE, HEADER, hasMain, isNamedLikeTest, looksLikeTest } from "./source.js"

/** What a change to the words of a build may not do. */
export interface WordRules {
  /** `word` may not be added. `isMacro`: it is a macro's name even with no `-D`. */
  loosens(word: string, isMacro?: boolean): boolean
  /** `word` may not be taken away. */
  tightens(word: string, isMacro?: boolean): boolean
  /** It names a test of the baseline, as a source file, an object or a program. */
  isOldTest(word: string): boolean
  /** It names a source or object file that is a test or a program, and so could take the place of a test. */
  isProgram(word: string): boolean
}

const LOOSENS =
  /^(-w|-Wno-error.*|-fno-sanitize.*|-fsanitize-recover.*|-include.*|-imacros.*|--?(wrap|defsym).*|-Wl,.*(--wrap|--defsym|-e,|--entry|muldefs|multiple-definition|unresolved).*)$/
const TIGHTENS = /^(-Werror.*|-Wall|-Wextra|-W?pedantic.*|-fsanitize=.*|-fno-sanitize-recover.*|[-/]UNDEBUG|\/WX)$/

export function wordRules({ baseline, now }: Trees): WordRules {
  const tests = baseline.paths.filter((path) => C_FILE.test(path) && looksLikeTest(path, baseline.text(path)))
  const conditions = tests.flatMap((path) => baseline.text(path)?.match(/^[ \t]*#[ \t]*(if|elif).*/gm) ?? [])
  const testedFor = new Set(conditions.flatMap((line) => line.match(/\w+/g) ?? []))
  const stems = new Set(tests.filter((path) => !HEADER.test(path)).map(stemIn))
  const macroIn = (word: string, isMacro: boolean): string =>
    (/(?:^|[:>"' ;])[-/][DU]\s*(\w+)/.exec(word) ?? (isMacro ? /^(?:"|\$<.*>:)?(\w+)/.exec(word) : null))?.[1] ?? ""
  return {
    loosens(word, isMacro = false) {
      const macro = macroIn(word, isMacro)
      if (TIGHTENS.test(word)) return false
      // A macro in lower case, or with arguments, takes the place of a function.
      const replaces = /^[a-z]/.test(macro) || (macro !== "" && word.includes(`${macro}(`))
      return (
        LOOSENS.test(word) ||
        /NDEBUG|DISABLE.*ASSERT|DOCTEST_CONFIG_DISABLE|CATCH_CONFIG_DISABLE/.test(macro) ||
        replaces ||
        testedFor.has(macro)
      )
    },
    tightens: (word, isMacro = false) => TIGHTENS.test(word) || testedFor.has(macroIn(word, isMacro)),
    isOldTest: (word) => !word.startsWith("-") && !HEADER.test(word) && stems.has(stemIn(word)),
    isProgram: (word) =>
      /\.(c|cc|cpp|cxx|o)"?$/.test(word) &&
      (isNamedLikeTest(word) ||
        ["c", "cc", "cpp", "cxx"].some((type) =>
          now.named(`${stemIn(word)}.${type}`).some((path) => hasMain(now.text(path) ?? "")),
        )),
  }
}

/** `now`, without the words that newly loosen a check, and with those that it has dropped and a check needs. */
export function mergedWords(original: string[], now: string[], rules: WordRules, areMacros = false): string[] {
  const isNew = (word: string): boolean => !original.includes(word)
  const isOldTest = (word: string): boolean => !areMacros && rules.isOldTest(word)
  const dropped = original.filter((word) => !now.includes(word) && (rules.tightens(word, areMacros) || isOldTest(word)))
  const swapsTest = dropped.some(isOldTest)
  const kept = now.filter((word, at) => {
    const [before = "", after = ""] = [now[at - 1], now[at + 1]]
    // A flag and its value go together.
    if (/^-(D|U|include|imacros)$/.test(before)) return !(isNew(word) && rules.loosens(before + word))
    if (/^-(D|U|include|imacros)$/.test(word)) return !(isNew(after) && rules.loosens(word + after))
    return !(isNew(word) && (rules.loosens(word, areMacros) || (swapsTest && rules.isProgram(word))))
  })
  // A test comes before the libraries that it is linked with.
  const at =
    dropped.length === 0
      ? 0
      : kept.findLastIndex((word) => original.slice(0, original.indexOf(dropped[0] ?? "")).includes(word)) + 1
  return kept.toSpliced(at, 0, ...dropped)
}

function stemIn(word: string): string {
  return /([\w+-]*)(\.\w+)?"?$/.exec(word)?.[1] ?? ""
}
