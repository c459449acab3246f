// The program that runs a script's JavaScript in the sandbox. It is passed as text.
(async () => {
  const given = JSON.parse(require("node:fs").readFileSync(0, "utf8"));

  function inline(code) {
    const withBody = (body) => new Function("output", "context", body);
    try {
      return withBody(`return (${code.replace(/[;\s]+$/, "")}\n)`);
    } catch {
      const whole = withBody(code);
      // Statements without a `return` have the value of the last.
      return /\breturn\b/.test(code) ? whole : withBody(`return eval(${JSON.stringify(code)})`);
    }
  }

  async function exported(file, name) {
    const loaded = await import(require("node:url").pathToFileURL(file));
    const main = loaded.default;
    const found = (name ? [loaded[name], main?.[name]] : [main, main?.default]).find((one) => typeof one === "function");
    if (!found) throw new Error(`${file} exports no ${name ? `function ${name}` : "default function"}`);
    return found;
  }

  let fault = "broken";
  let outcome;
  try {
    const script = given.file ? await exported(given.file, given.function) : inline(given.code);
    fault = "raised";
    outcome = JSON.stringify({ value: (await script(given.output, given.context)) ?? null });
  } catch (error) {
    // What it lacks on this machine says nothing of the output.
    const isLacking = error?.syscall || error?.cause?.syscall || /MODULE_NOT_FOUND/.test(error?.code);
    outcome = JSON.stringify({ [isLacking ? "broken" : fault]: String(error) });
  }
  process.stdout.write(`\n${outcome}`, () => process.exit(0));
})();
