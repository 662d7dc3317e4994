"""A stand-in for the JUnit reporter of `node --test`.

Node's own lists a test that has subtests as a suite, and so loses its failure, as it does that of
a suite's hook. Node 20's also names no file.
"""

import os
from collections.abc import Sequence
from pathlib import Path

_SCRIPT = r"""
const text = (value) => String(value)
  .replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd')
  .replace(/[&<"\t\n\r]/g, (mark) => `&#${mark.charCodeAt(0)};`);

module.exports = async function* (events) {
  const open = [];
  yield '<testsuites>\n';
  for await (const { type, data } of events) {
    if (type === 'test:start') {
      open.length = data.nesting;
      if (open.at(-1)) open.at(-1).isGroup = true;
      open.push({ name: data.name });
    }
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const { error, type: kind } = data.details;
    const own = open[data.nesting];
    const isGroup = kind === 'suite' || Boolean(own?.name === data.name && own.isGroup);
    const suites = open.slice(0, data.nesting).map((each) => each.name).join(' > ');
    const file = (data.file ?? '').replace(/^file:\/\//, '');
    yield `<testsuite name="${text(suites)}"><testcase classname="test" name="${text(data.name)}"`;
    yield ` file="${text(file)}" group="${isGroup}">`;
    if (data.skip) yield `<skipped type="skipped" message="${text(data.skip)}"/>`;
    if (data.todo) yield `<skipped type="todo" message="${text(data.todo)}"/>`;
    if (type === 'test:fail' && !(isGroup && error?.failureType === 'subtestsFailed')) {
      const ending = error?.signal ? ` (${error.signal})` : '';
      yield `<failure message="${text((error?.message ?? '') + ending)}"/>`;
    }
    yield '</testcase></testsuite>\n';
  }
  yield '</testsuites>\n';
};
"""


def in_place_of_junit(argv: Sequence[str], scratch: Path) -> list[str]:
    """The command, with this reporter if it calls Node directly and asks for Node's own."""
    words = list(argv)
    if os.path.basename(words[0]) == "node":
        script = scratch / "reporter.cjs"
        script.write_text(_SCRIPT)
        for at, word in enumerate(words):
            if "--test-reporter=junit" in (word, f"{words[at - 1]}={word}"):
                words[at] = word.removesuffix("junit") + script.as_uri()
    return words
