// Applies transforms that were written for promptfoo to a target's reply, as a command of Casewright's.
// Its argument is a JSON file that lists them.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");
const { pathToFileURL } = require("node:url");

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function compiled(names, code) {
  try {
    return new Function(...names, `return (${code.trim().replace(/;$/, "")}\n)`);
  } catch {
    return new Function(...names, code);
  }
}

async function applied(step, output, context) {
  if (step.parsed) output = parsed(output) ?? output;
  const isResponse = step.takes === "response";
  const given = isResponse ? { json: parsed(output), text: output, context } : { output, context };
  const values = Object.values(given);
  let result;
  if (step.script) {
    const module = await import(pathToFileURL(resolve(step.script)));
    result = step.function ? (module[step.function] ?? module.default[step.function]) : module.default;
  } else {
    result = compiled(Object.keys(given), step.code)(...values);
  }
  result = await (typeof result === "function" ? result(...values) : result);
  if (isResponse && result?.error) throw new Error(String(result.error));
  return isResponse && result?.output !== undefined ? result.output : result;
}

async function main() {
  const request = JSON.parse(readFileSync(0, "utf8"));
  const context = { vars: request.vars, prompt: { raw: request.input } };
  let output = request.output;
  console.log = console.error;
  for (const step of JSON.parse(readFileSync(process.argv[2], "utf8"))) {
    output = await applied(step, output, context);
    if (output === undefined || output === null) throw new Error("the transform returned nothing");
  }
  process.stdout.write("\n" + JSON.stringify({ output: typeof output === "string" ? output : JSON.stringify(output) }));
}

main().catch((error) => {
  console.error(String(error));
  process.exitCode = 1;
});
